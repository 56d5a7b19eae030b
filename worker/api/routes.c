#include "api/routes.h"

enum { TENANT = PARAMETERS_TENANT, WHEN_FULL = PARAMETERS_WHEN_FULL, FILTER = PARAMETERS_FILTER };

const struct route routes[] = {
    { HTTP_POST, "/tasks", handle_submit, FOR_TENANTS, TENANT | WHEN_FULL, true },
    { HTTP_GET, "/tasks/{id}", handle_read, FOR_TENANTS, TENANT, false },
    { HTTP_GET, "/tasks", handle_list, FOR_TENANTS, TENANT | FILTER, false },
    { HTTP_POST, "/tasks/{id}/cancel", handle_cancel, FOR_TENANTS, TENANT, false },
    { HTTP_POST, "/tasks/{id}/resolve", handle_resolve, FOR_TENANTS, TENANT, false },
    { HTTP_POST, "/tasks/{id}/retry", handle_retry, FOR_TENANTS, TENANT, true },
    { HTTP_GET, "/tasks/{id}/flow", handle_flow, FOR_TENANTS, TENANT, false },
    { HTTP_GET, "/sequences", handle_sequences, FOR_TENANTS, TENANT, false },
    { HTTP_POST, "/batch", handle_batch, FOR_TENANTS, TENANT | PARAMETERS_ATOMIC, true },
    { HTTP_GET, "/summary", handle_summary, FOR_TENANTS, TENANT, false },
    { HTTP_GET, "/status", handle_status, FOR_TENANTS, TENANT, false },
    { HTTP_GET, "/suppliers", handle_suppliers, FOR_TENANTS, TENANT, false },
    { HTTP_POST, "/suppliers/{name}/pause", handle_pause_supplier, FOR_ADMINS, 0, false },
    { HTTP_POST, "/suppliers/{name}/resume", handle_resume_supplier, FOR_ADMINS, 0, false },
    { HTTP_POST, "/commands/{name}/pause", handle_pause_command, FOR_ADMINS, 0, false },
    { HTTP_POST, "/commands/{name}/resume", handle_resume_command, FOR_ADMINS, 0, false },
    { HTTP_POST, "/callbacks/{supplier}", handle_callback, FOR_ANYONE, 0, false },
    { HTTP_GET, "/metrics", handle_metrics, FOR_ADMINS, 0, false },
    { HTTP_GET, "/healthz", handle_health, FOR_ANYONE, 0, false },
    { HTTP_GET, "/readyz", handle_readiness, FOR_ANYONE, 0, false },
    { HTTP_GET, "/openapi.json", handle_openapi, FOR_ANYONE, 0, false },
    { HTTP_GET, "/", handle_console, FOR_ANYONE, 0, false },
    { HTTP_GET, "/console/{name}", handle_console, FOR_ANYONE, 0, false },
    { 0 },
};
