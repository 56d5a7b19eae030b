#include "http/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#include "base/memory.h"

static bool blame(struct problem *problem, const char *setting, const char *path)
{
    unsigned long error = ERR_get_error();
    const char *cause =
        ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ERR_reason_error_string(error);

    ERR_clear_error();
    problem_say(problem, "could not use %s \"%s\": %s", setting, path, cause ? cause : "unknown error");
    return problem_hint(problem, "Give a PEM certificate and its PEM key, without a passphrase.");
}

static bool load_files(SSL_CTX *tls, const char *cert, const char *key, struct problem *problem)
{
    if (SSL_CTX_use_certificate_chain_file(tls, cert) != 1)
        return blame(problem, "tls_cert", cert);
    if (SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) != 1 || SSL_CTX_check_private_key(tls) != 1)
        return blame(problem, "tls_key", key);
    return true;
}

SSL_CTX *tls_load(const char *cert, const char *key, struct problem *problem)
{
    static char no_passphrase[] = ""; /* or OpenSSL would ask the terminal for one */
    SSL_CTX *tls = memory_require(SSL_CTX_new(TLS_server_method()));

    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_mode(tls, SSL_MODE_RELEASE_BUFFERS);
    /* Tickets resume a session on any worker; a cache would only grow in each. */
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_default_passwd_cb_userdata(tls, no_passphrase);
    if (load_files(tls, cert, key, problem))
        return tls;
    SSL_CTX_free(tls);
    return NULL;
}
