# SPDX-License-Identifier: GPL-2.0

O		?= .
PREFIX		?= /usr/local
SBINDIR		?= $(PREFIX)/sbin
MANDIR		?= $(PREFIX)/share/man
COMPLETIONDIR	?= $(PREFIX)/share/bash-completion/completions
UNITDIR		?= $(PREFIX)/lib/systemd/system
DATADIR		?= $(PREFIX)/share/srptctl
OCFDIR		?= /usr/lib/ocf
debian		:= $(wildcard /etc/debian_version)
RESTORE_UNIT	?= $(if $(debian),rtslib-fb-targetctl,target).service
PKG_CONFIG	?= pkg-config
CFLAGS		?= -O2 -g

version_file	:= ../../VERSION
version		:= $(shell cat $(version_file))
debian_tools	:= apt install pkgconf libjson-c-dev libibmad-dev libibumad-dev libkmod-dev \
		   libncurses-dev
fedora_tools	:= dnf install pkgconf-pkg-config json-c-devel rdma-core-devel kmod-devel \
		   ncurses-devel
libraries	:= json-c libibmad libkmod ncurses
restore_drop_in	:= $(UNITDIR)/$(RESTORE_UNIT).d/srptctl.conf
units		:= $(notdir $(wildcard units/srptctl-*))
agent		:= $(OCFDIR)/resource.d/srpt-ng/gateway
objects		:= $(patsubst %.c,$(O)/%.o,$(sort $(wildcard *.c)))

# Kept apart from CFLAGS and the like, which belong to whoever runs make.
our_cflags	= -std=gnu11 -Wall -Wextra -Wshadow -Wmissing-prototypes -MMD -MP \
		  -D_GNU_SOURCE -DVERSION='"$(version)"' \
		  $(shell $(PKG_CONFIG) --cflags $(libraries))
our_libs	= $(shell $(PKG_CONFIG) --libs $(libraries))

.PHONY: all libraries install install-agent uninstall clean

all: $(O)/srptctl

libraries:
	@$(PKG_CONFIG) --exists $(libraries) || { \
		echo "srptctl needs: $(if $(debian),$(debian_tools),$(fedora_tools))" >&2; \
		exit 1; }

$(O)/srptctl: $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(our_libs) $(LDLIBS)

$(O)/%.o: %.c $(version_file) | libraries
	@mkdir -p $(O)
	$(CC) $(our_cflags) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

install: all
	install -D -m 755 $(O)/srptctl $(DESTDIR)$(SBINDIR)/srptctl
	install -D -m 755 srptctl-configure $(DESTDIR)$(DATADIR)/srptctl-configure
	install -D -m 644 -t $(DESTDIR)$(DATADIR)/srptconf srptconf/*.py
	ln -sfr $(DESTDIR)$(DATADIR)/srptctl-configure $(DESTDIR)$(SBINDIR)/srptctl-configure
	install -D -m 644 srptctl.8 $(DESTDIR)$(MANDIR)/man8/srptctl.8
	sed -i 's/@VERSION@/$(version)/' $(DESTDIR)$(MANDIR)/man8/srptctl.8
	install -D -m 644 srptctl.bash $(DESTDIR)$(COMPLETIONDIR)/srptctl
	install -D -m 644 -t $(DESTDIR)$(UNITDIR) $(addprefix units/,$(units))
	install -D -m 644 units/restore.conf $(DESTDIR)$(restore_drop_in)
	sed -i 's|@SBINDIR@|$(SBINDIR)|; s|@RESTORE_UNIT@|$(RESTORE_UNIT)|' \
		$(DESTDIR)$(restore_drop_in) $(addprefix $(DESTDIR)$(UNITDIR)/,$(units))
	install -D -m 644 alerts.yml $(DESTDIR)$(DATADIR)/alerts.yml

# The agent finds srptconf beside the file that its link leads to.
install-agent:
	install -D -m 755 srpt-gateway $(DESTDIR)$(DATADIR)/srpt-gateway
	install -d $(DESTDIR)$(dir $(agent)) $(DESTDIR)/etc/srpt-ng
	ln -sfr $(DESTDIR)$(DATADIR)/srpt-gateway $(DESTDIR)$(agent)

uninstall:
	$(RM) -d $(DESTDIR)$(agent) $(DESTDIR)$(dir $(agent)) $(DESTDIR)$(DATADIR)/srpt-gateway
	$(RM) $(DESTDIR)$(SBINDIR)/srptctl $(DESTDIR)$(MANDIR)/man8/srptctl.8 \
		$(DESTDIR)$(SBINDIR)/srptctl-configure $(DESTDIR)$(COMPLETIONDIR)/srptctl \
		$(addprefix $(DESTDIR)$(UNITDIR)/,$(units)) $(DESTDIR)$(restore_drop_in)
	$(RM) -r $(DESTDIR)$(DATADIR)/srptconf
	$(RM) -d $(DESTDIR)$(DATADIR)/alerts.yml $(DESTDIR)$(DATADIR)/srptctl-configure \
		$(DESTDIR)$(DATADIR)
	[ ! -d $(DESTDIR)/etc/srpt-ng ] || rmdir --ignore-fail-on-non-empty $(DESTDIR)/etc/srpt-ng
	-rmdir --ignore-fail-on-non-empty $(DESTDIR)$(dir $(restore_drop_in))

clean:
	$(RM) $(O)/srptctl $(objects) $(objects:.o=.d)

-include $(objects:.o=.d)
