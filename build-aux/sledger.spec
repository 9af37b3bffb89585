# "make rpm" defines slurm_source, slurm_version, slurm_confdir and slurm_plugindir.
%{!?slurm_version:%{error:define slurm_version and slurm_source, or use "make rpm"}}
%{!?slurm_confdir:%global slurm_confdir /etc/slurm}
%{!?slurm_plugindir:%global slurm_plugindir %{_libdir}/slurm}

# sshare and sacct load the plugins without slurmctld's symbols, so they must be bound lazily.
%undefine _hardened_build
%undefine _strict_symbol_defs_build
%global __provides_exclude ^(libsledger|.*_sledger)\\.so
%global __requires_exclude ^libsledger\\.so

Name:           sledger
Version:        1.1.0
Release:        1.slurm%{slurm_version}%{?dist}
Summary:        Fair share and allocations for Slurm, for every node
License:        GPL-2.0-or-later
Source0:        sledger-%{version}.tar.gz
BuildRequires:  gcc make pkgconfig(sqlite3) pkgconfig(inih) pkgconfig(json-c) pkgconfig(smartcols)
BuildRequires:  pkgconfig(zlib) pkgconfig(libcurl) pkgconfig(munge) pkgconfig(nettle) pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libmariadb)
Requires:       (slurm = %{slurm_version} or slurm-ohpc = %{slurm_version})

%description
One ledger of Service Units is a cluster's bank and its fair share. This
package has the command, and the plugins that sshare, sacct and batch jobs load.

%package controller
Summary:        Fair share and allocations for Slurm, for the controller
Requires:       sledger = %{version}-%{release}

%description controller
The job_submit plugin, and the daemon that serves reports to login nodes.

%prep
%setup -q

%build
%configure --with-slurm-source=%{slurm_source} --with-slurm-confdir=%{slurm_confdir} --with-slurm-plugindir=%{slurm_plugindir}
make %{?_smp_mflags}

%install
make install DESTDIR=%{buildroot}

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
