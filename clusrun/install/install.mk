# make install, uninstall, dist, deb and rpm.
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^.define CLUSRUN_VERSION "\(.*\)"/\1/p' clusrun/cli/version.h)

# Each is SOURCE=PLACE, with PLACE under PREFIX.
INSTALLED = $(BUILD)/clusrun=bin/clusrun \
	README.md=share/doc/clusrun/README.md \
	clusrun/install/completion.bash=share/bash-completion/completions/clusrun \
	clusrun/install/completion.zsh=share/zsh/$(ZSH_FOLDER)/_clusrun \
	clusrun/verbs/check/cron/clusrun-health=share/clusrun/cron/clusrun-health \
	$(foreach f,$(wildcard man/*),$f=share/man/man$(subst .,,$(suffix $f))/$(notdir $f)) \
	$(foreach f,$(wildcard hostlists/examples/*/*),$f=share/clusrun/$(subst examples/,,$f)) \
	$(foreach f,$(wildcard clusrun/verbs/check/shipped/*),$f=share/clusrun/checks/$(notdir $f)) \
	$(foreach f,$(wildcard clusrun/verbs/runbook/shipped/*),$f=share/clusrun/runbooks/$(notdir $f))
ZSH_FOLDER ?= site-functions

# The names of ../compat/tool.c. Their folder is on nobody's PATH, so the real tools stay in use.
COMPAT_NAMES := pdsh pdcp rpdcp dshbak clush nodeset pssh parallel-ssh
COMPAT_FOLDER = $(DESTDIR)$(PREFIX)/lib/clusrun/compat

# A symbolic link in man/ becomes a `.so` page, which still works once packaging has compressed both.
install: $(BUILD)/clusrun
	@set -e; for pair in $(INSTALLED); do \
		from=$${pair%=*} to="$(DESTDIR)$(PREFIX)/$${pair##*=}"; \
		case $$pair in *=bin/* | *.sh=* | *=share/clusrun/cron/*) mode=755 ;; *) mode=644 ;; esac; \
		install -D -m $$mode "$$from" "$$to"; \
		case $$from in man/*) ! page=$$(readlink $$from) || echo ".so man$${page##*.}/$$page" >"$$to" ;; esac; \
	done
	@install -d "$(COMPAT_FOLDER)"
	@set -e; for name in $(COMPAT_NAMES); do ln -sf ../../../bin/clusrun "$(COMPAT_FOLDER)/$$name"; done
	@echo "Installed under $(DESTDIR)$(PREFIX)"

uninstall:
	@set -e; for pair in $(INSTALLED); do rm -f "$(DESTDIR)$(PREFIX)/$${pair##*=}"; done; \
	for name in $(COMPAT_NAMES); do rm -f "$(COMPAT_FOLDER)/$$name"; done; \
	for dir in "$(DESTDIR)$(PREFIX)"/lib/clusrun "$(DESTDIR)$(PREFIX)"/share/clusrun \
		"$(DESTDIR)$(PREFIX)"/share/doc/clusrun; do \
		[ ! -d "$$dir" ] || find "$$dir" -type d -empty -delete; \
	done

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=clusrun-$(VERSION)/ -o $(BUILD)/clusrun-$(VERSION).tar.gz HEAD

deb:
	@tests/setup/deps build deb
	@MAKE='$(MAKE) $(AGAIN)' clusrun/install/make-deb $(BUILD) $(VERSION)

rpm:
	@tests/setup/deps build rpm
	@clusrun/install/make-rpm $(BUILD) $(VERSION)

.PHONY: install uninstall dist deb rpm
