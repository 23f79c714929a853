# Sourced by the other scripts, from the repository's root. Points the environment at the libraries
# that `install_libraries` fetches: FFTW, PoCL, Oclgrind and Open MPI from the system's packages, and
# MKL, NVRTC and the Python tools from PyPI.

wheels=${OMNIFFT_WHEELS:-${XDG_CACHE_HOME:-$HOME/.cache}/omnifft/wheels}
wheel_names=(mkl 'nvidia-cuda-nvrtc==13.0.*' numpy scipy matchedfilter mpmath ruff mypy pytest hypothesis maturin)

has_library() {
    { ldconfig -p || /sbin/ldconfig -p; } 2>/dev/null | grep -F "$1 " >/dev/null
}

# The `mpi` crate generates its bindings with libclang.
has_libclang() {
    [ -n "${LIBCLANG_PATH:-}" ] || compgen -G '/usr/lib/llvm-*/lib/libclang.so' >/dev/null || has_library libclang.so
}

has_mpi() {
    command -v mpicc >/dev/null && [[ $(mpirun --version 2>/dev/null) == *"Open MPI"* ]] && has_libclang
}

# Installs Debian packages where that needs no password, and otherwise says what to run.
install_packages() {
    local root=()
    [ "$(id -u)" = 0 ] || root=(sudo -n)
    if command -v apt-get >/dev/null && "${root[@]}" true 2>/dev/null; then
        "${root[@]}" apt-get update -qq
        "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
    else
        echo "To test every backend, install these or your system's equivalents: sudo apt-get install $*" >&2
    fi
}

install_wheels() {
    [ "$(uname -sm)" = "Linux x86_64" ] || return 0
    [ "$(cat "$wheels/complete" 2>/dev/null)" != "${wheel_names[*]}" ] || return 0
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    echo "Installing MKL, NVRTC and Python tools (about 1 GB) in $wheels" >&2
    if python3 -m venv "$wheels" && "$wheels/bin/pip" install -q "${wheel_names[@]}"; then
        echo "${wheel_names[*]}" >"$wheels/complete"
    else
        echo "To test MKL and the CUDA kernels, install Python 3 with venv, and run this again." >&2
    fi
}

# An NVRTC that knows older cards than that of CUDA 13, and not the newest.
install_old_nvrtc() {
    [ -e "$wheels/complete" ] && [ ! -d "$wheels-nvrtc12/nvidia" ] || return 0
    "$wheels/bin/pip" install -q --target "$wheels-nvrtc12" 'nvidia-cuda-nvrtc-cu12==12.4.*'
}

# PyCBC needs an older SciPy, and so an environment of its own. It finds MKL through LD_LIBRARY_PATH.
use_pycbc() {
    local home=$wheels-pycbc
    if [ ! -x "$home/bin/pytest" ]; then
        echo "Installing PyCBC in $home" >&2
        python3 -m venv "$home" && "$home/bin/pip" install -q 'pycbc==2.11.*' 'scipy<1.17' && "$home/bin/pip" install -q pytest
    fi
    export OMNIFFT_PYCBC_PYTHON=${OMNIFFT_PYCBC_PYTHON:-$home/bin/python}
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$wheels/lib
}

use_libraries() {
    [ -e "$wheels/complete" ] || return 0
    export MKLROOT=${MKLROOT:-$wheels}
    export OMNIFFT_PYTHON=${OMNIFFT_PYTHON:-$wheels/bin/python}
    export OMNIFFT_TEST_NVRTC_13=$wheels OMNIFFT_TEST_NVRTC_12=$wheels-nvrtc12
    local nvrtc=("$wheels"/lib/python3*/site-packages/nvidia/cu13/lib)
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${nvrtc[0]}
}

install_libraries() {
    local packages=()
    has_library libfftw3f.so || packages+=(libfftw3-dev)
    [ -e /etc/OpenCL/vendors/pocl.icd ] || packages+=(pocl-opencl-icd)
    has_library libOpenCL.so || packages+=(ocl-icd-opencl-dev)
    [ -e /usr/lib/oclgrind/liboclgrind-rt.so ] || packages+=(oclgrind)
    has_mpi || packages+=(libopenmpi-dev openmpi-bin libclang-dev)
    has_library libfftw3f_mpi.so || packages+=(libfftw3-mpi-dev)
    [ ${#packages[@]} = 0 ] || install_packages "${packages[@]}"
    install_wheels
    install_old_nvrtc
}
