# SPDX-License-Identifier: GPL-2.0
# "make rpm" gives the version, and builds this from a copy of the source tree.

%{!?_unitdir: %global _unitdir /usr/lib/systemd/system}
%global debug_package %{nil}
%global srptctl_make make -C tools/srptctl DESTDIR=%{buildroot} PREFIX=%{_prefix} SBINDIR=%{_sbindir} UNITDIR=%{_unitdir} RESTORE_UNIT=target.service

Name:           srpt-ng
Version:        %{srpt_version}
Release:        1%{?dist}
Summary:        SCSI RDMA Protocol target
License:        GPL-2.0-only
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc make pkgconf-pkg-config json-c-devel kmod-devel ncurses-devel rdma-core-devel

%description
srpt-ng exports disks over InfiniBand, RoCE and iWARP with the SCSI RDMA
Protocol (SRP). It replaces the kernel's ib_srpt module.

%package dkms
Summary:        SCSI RDMA Protocol target driver (DKMS source)
BuildArch:      noarch
Requires:       dkms
Recommends:     jq rdma-core srptctl targetcli

%description dkms
The manual, and the source that DKMS builds for each kernel whose headers are
installed.

%package -n srptctl
Summary:        Administer, diagnose and watch a SCSI RDMA Protocol target
Requires:       python3 >= 3.9
Recommends:     python3-pyudev python3-rtslib rdma-core target-restore targetcli

%description -n srptctl
srptctl checks an SRP target from the card up to the ACLs, and prints the cure
of each problem. With rtslib it exports, maps and grows disks.

%package pacemaker
Summary:        Resource agent for two SCSI RDMA Protocol gateways
BuildArch:      noarch
Requires:       srptctl = %{version}-%{release}
Requires:       device-mapper e2fsprogs pacemaker resource-agents util-linux

%description pacemaker
The agent ocf:srpt-ng:gateway, which serves disks through one of two gateways
and keeps the other in standby.

%prep
%setup -q

%build
%{?set_build_flags}
%{srptctl_make}

%install
%{srptctl_make} install install-agent
DBROOT=%{_sysconfdir}/target SBINDIR=%{_sbindir} scripts/install/stage add %{buildroot}

# This runs after an older version's removal, so the two never meet in DKMS.
%posttrans dkms
dkms status srpt-ng/%{version} | grep -q . || dkms add srpt-ng/%{version}
if %{_usrsrc}/srpt-ng-%{version}/scripts/install/need-headers; then
	dkms install srpt-ng/%{version} || :
fi

%preun dkms
dkms remove srpt-ng/%{version} --all || :

%files dkms
%license LICENSE
%doc NEWS Documentation
%{_usrsrc}/srpt-ng-%{version}
%{_prefix}/lib/depmod.d/zzz-srpt-ng.conf
%{_datadir}/dkms/modules_to_force_install/srpt-ng.force
%{_sbindir}/srpt-ng-to-stock
%dir %{_sysconfdir}/target/alua
%dir %{_sysconfdir}/target/pr

%files -n srptctl
%license LICENSE
%doc NEWS
%{_sbindir}/srptctl
%{_sbindir}/srptctl-configure
%{_datadir}/srptctl
%exclude %{_datadir}/srptctl/srpt-gateway
%{_datadir}/bash-completion/completions/srptctl
%{_mandir}/man8/srptctl.8*
%{_unitdir}/srptctl-*
%{_unitdir}/target.service.d/srptctl.conf

%files pacemaker
%dir %{_sysconfdir}/srpt-ng
%{_datadir}/srptctl/srpt-gateway
%{_prefix}/lib/ocf/resource.d/srpt-ng
