# Included by GNUmakefile.

PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),,$(PREFIX))/etc
UNITDIR ?= $(PREFIX)/lib/systemd/system

# Settings that are already there are never overwritten.
install_once = test -e '$(2)' || install -D -m 644 $(1) '$(2)'

INSTALLED := bin/taskwell bin/taskwell-stub share/man/man1/taskwell.1 share/bash-completion/completions/taskwell

.PHONY: install uninstall deb

# The program is linked once more, with the place of its settings.
install: all
	mkdir -p '$(DESTDIR)$(PREFIX)/bin'
	$(CC) $(SOURCE_FLAGS) $(CODE_FLAGS) $(LINK_FLAGS) -DINSTALLED_SETTINGS='"$(SYSCONFDIR)/taskwell/taskwell.ini"' \
		-o '$(DESTDIR)$(PREFIX)/bin/taskwell' master/installed.c $(BUILD)/obj/master/main.o $(BUILD)/libtaskwell.a $(LDLIBS)
	chmod 755 '$(DESTDIR)$(PREFIX)/bin/taskwell'
	install -t '$(DESTDIR)$(PREFIX)/bin' $(BUILD)/taskwell-stub
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/man/man1' scripts/package/taskwell.1
	install -D -m 644 scripts/package/taskwell.bash '$(DESTDIR)$(PREFIX)/share/bash-completion/completions/taskwell'
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/doc/taskwell' $(wildcard *.md) scripts/example.ini \
		scripts/package/alerts.yml
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/doc/taskwell/docs' $(wildcard docs/*.*)
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/doc/taskwell/docs/examples' $(wildcard docs/examples/*)
	sed 's|@BINDIR@|$(PREFIX)/bin|; s|@SYSCONFDIR@|$(SYSCONFDIR)|' scripts/package/taskwell.service \
		| install -D -m 644 /dev/stdin '$(DESTDIR)$(UNITDIR)/taskwell.service'
	$(call install_once,scripts/package/taskwell.ini,$(DESTDIR)$(SYSCONFDIR)/taskwell/taskwell.ini)
	$(call install_once,scripts/package/logrotate,$(DESTDIR)$(SYSCONFDIR)/logrotate.d/taskwell)

# The settings and the state folder stay.
uninstall:
	rm -f $(foreach file,$(INSTALLED),'$(DESTDIR)$(PREFIX)/$(file)') '$(DESTDIR)$(UNITDIR)/taskwell.service'
	rm -rf '$(DESTDIR)$(PREFIX)/share/doc/taskwell'

deb: all
	+scripts/package/deb
