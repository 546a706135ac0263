Name:           mpi-perftest
Version:        0.2.0
Release:        1%{?dist}
Summary:        Pass or fail tests of RDMA, TCP, file and memory speed
License:        Unspecified
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc >= 16 make pkgconfig ucx-devel >= 1.12.1 openmpi-devel >= 4.1 numactl-devel hwloc-devel
BuildRequires:  libyaml-devel jansson-devel >= 2.13 glib2-devel >= 2.56 liburing-devel rdma-core-devel pmix-devel
Requires:       openmpi >= 4.1
# For perftest-build-worker.
Suggests:       gcc >= 16 redhat-rpm-config numactl-devel hwloc-devel libyaml-devel jansson-devel glib2-devel liburing-devel rdma-core-devel

# Open MPI's package provides its library only under a name with "(openmpi-ARCH)" after it, so the
# plain name that rpmbuild would ask for cannot be met.
%global __requires_exclude ^libmpi[.]so

# The worker finds its CUDA module, and perftest its MPI, by a run path.
%global __brp_check_rpaths %{nil}

%description
Runs latency, rate and bandwidth tests between MPI ranks, verifies the data,
and judges each figure against an envelope. It gates upgrades in CI, and names
the faulty parts of a cluster.

%prep
%setup -q

%build
export PKG_CONFIG_PATH=%{_libdir}/openmpi/lib/pkgconfig
%configure --disable-tests --without-cuda
%make_build

%install
%make_install

%files
%{_bindir}/perftest
%{_bindir}/perftest-worker
%{_bindir}/perftest-worker-mpi
%{_bindir}/perftest-pmix
%{_bindir}/perftest-build-worker
%{_libdir}/%{name}
%{_datadir}/%{name}
%{_datadir}/bash-completion/completions/perftest.bash
%{_mandir}/man?/perftest*
%doc %{_datadir}/doc/%{name}
