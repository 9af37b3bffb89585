# With slurm_source and slurm_version, which "make rpm" defines, this builds sledger and
# sledger-controller. Without them it builds sledger-watch, which has no plugin.
%{!?slurm_confdir:%global slurm_confdir /etc/slurm}
%{!?slurm_plugindir:%global slurm_plugindir %{_libdir}/slurm}

# sshare and sacct load the plugins without slurmctld's symbols, so they must be bound lazily.
%undefine _hardened_build
%undefine _strict_symbol_defs_build
%global __provides_exclude ^(libsledger|.*_sledger)\\.so
%global __requires_exclude ^libsledger\\.so

Name:           sledger
Version:        1.2.0
Release:        1%{?slurm_version:.slurm%{slurm_version}}%{?dist}
Summary:        Fair share and allocations for Slurm, for every node
License:        GPL-2.0-or-later
Source0:        sledger-%{version}.tar.gz
BuildRequires:  gcc make pkgconfig(sqlite3) pkgconfig(inih) pkgconfig(json-c) pkgconfig(smartcols)
BuildRequires:  pkgconfig(zlib) pkgconfig(libcurl) pkgconfig(munge) pkgconfig(nettle) pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libmariadb)
%if %{defined slurm_version}
Requires:       (slurm = %{slurm_version} or slurm-ohpc = %{slurm_version})
Obsoletes:      sledger-watch <= %{version}
%endif

%description
One ledger of Service Units is a cluster's bank and its fair share. This
package has the command, and the plugins that sshare, sacct and batch jobs load.

%package controller
Summary:        Fair share and allocations for Slurm, for the controller
Requires:       sledger = %{version}-%{release}

%description controller
The job_submit plugin, and the daemon that serves reports to login nodes.

%package watch
Summary:        Fair share and allocations for Slurm, without the plugins

%description watch
The command and the daemon. They keep the ledger from Slurm's accounting, work
with any release of Slurm, and enforce nothing.

%prep
%setup -q

%build
%configure --with-slurm-confdir=%{slurm_confdir} %{?slurm_version:--with-slurm-source=%{slurm_source} --with-slurm-plugindir=%{slurm_plugindir}}
make %{?_smp_mflags}

%install
make install DESTDIR=%{buildroot}

%if %{defined slurm_version}
%files
%license COPYING
%{_bindir}/sledger
%{_bindir}/pawseyAccountBalance
%{slurm_plugindir}/libsledger.so
%{slurm_plugindir}/jobcomp_sledger.so
%{slurm_plugindir}/priority_sledger.so
%{slurm_plugindir}/spank_sledger.so
%{_datadir}/bash-completion/completions/sledger
%{_datadir}/doc/sledger
%{_mandir}/man[15]/*

%files controller
%{_sbindir}/sledgerd
%{slurm_plugindir}/job_submit_sledger.so
%{_prefix}/lib/systemd/system/sledgerd.service
%{_mandir}/man8/*
%else
%files watch
%license COPYING
%{_bindir}/sledger
%{_bindir}/pawseyAccountBalance
%{_sbindir}/sledgerd
%{_prefix}/lib/systemd/system/sledgerd.service
%{_datadir}/bash-completion/completions/sledger
%{_datadir}/doc/sledger
%{_mandir}/man[158]/*
%endif
