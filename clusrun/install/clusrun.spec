# `make rpm` builds this, and puts the version in. The libraries are named by their pkg-config
# modules, which Red Hat's and SUSE's -devel packages both provide under their different names.
Name:           clusrun
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Run a command on many cluster nodes at once, over SSH
License:        NOASSERTION
Source0:        clusrun-%{version}.tar.gz

BuildRequires:  findutils
BuildRequires:  gawk
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(expat)
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(libarchive)
BuildRequires:  pkgconfig(libcrypto) >= 1.1.1
BuildRequires:  pkgconfig(libedit)
BuildRequires:  pkgconfig(libssh2) >= 1.9
BuildRequires:  pkgconfig(libuv)
BuildRequires:  pkgconfig(yaml-0.1)
Requires:       openssh-clients

%global flags CFLAGS="%{optflags} -fPIE" LDFLAGS="%{?build_ldflags} -pie -Wl,-z,relro,-z,now"

%description
It keeps each node's output in a shared directory, and tells how the command
ended on each.

%prep
%setup -q

%build
make %{?_smp_mflags} %{flags}

%install
make install DESTDIR=%{buildroot} PREFIX=%{_prefix} %{flags}

%files
%{_bindir}/clusrun
%{_prefix}/lib/clusrun
%{_datadir}/clusrun
%doc %{_datadir}/doc/clusrun
%{_mandir}/man?/clusrun*
%dir %{_datadir}/bash-completion
%dir %{_datadir}/bash-completion/completions
%{_datadir}/bash-completion/completions/clusrun
%dir %{_datadir}/zsh
%dir %{_datadir}/zsh/site-functions
%{_datadir}/zsh/site-functions/_clusrun
