#!/bin/sh
# Installs edgeclean on a Jetson. It can be run again, and never changes a profile, calibration or log.
#
#   install.sh [all | check | program | service | wheels | uninstall]
#
#   TENSORRT_WHEEL  a cp38 tensorrt wheel; needed on JetPack 4.6
#   WHEELS          a folder of wheels to install from, offline; `wheels` fills it
#   CPU_ONLY=1      for a machine with no GPU
#   DESTDIR         a staging root, for packaging and tests
set -eu
umask 022
SOURCE=$(cd "$(dirname "$0")/.." && pwd)
ROOT=${DESTDIR:-}
OPT=$ROOT/opt/edgeclean ETC=$ROOT/etc/edgeclean UNITS=$ROOT/etc/systemd/system COMMAND=$ROOT/usr/local/bin/edgeclean
PATH=$PATH:/usr/local/cuda/bin:/usr/sbin:/sbin
: "${TENSORRT_WHEEL:=}" "${WHEELS:=}" "${CPU_ONLY:=}"

L4T=$(sed -n '1s/^# R\([0-9]*\).*/\1/p' "$ROOT/etc/nv_tegra_release" 2>/dev/null || true)
case $L4T in
  32) PYTHON=python3.8 PINS=$SOURCE/constraints/tx2.txt PYCUDA=pycuda==2022.2.2 SITE= ;;
  34 | 35) PYTHON=python3 PINS=$SOURCE/constraints/tx2.txt PYCUDA=pycuda==2022.2.2 SITE=--system-site-packages ;;
  *) PYTHON=python3 PINS=/dev/null PYCUDA='pycuda>=2024.1.2' SITE=--system-site-packages ;;
esac
[ -z "$CPU_ONLY" ] || PYCUDA='' SITE=''
[ "$L4T" != 32 ] || export OPENBLAS_CORETYPE=ARMV8

missing=
lacks() { echo "Missing: $*" >&2; missing=1; }
has() { command -v "$1" > /dev/null; }

check() {
  [ -n "$ROOT" ] || [ "$(id -u)" = 0 ] || lacks "root. Run \`sudo make install\`."
  has systemctl || lacks "systemd."
  has ip || lacks "ip. Run \`apt install iproute2\`."
  "$PYTHON" -c 'import ensurepip' 2> /dev/null || lacks "$PYTHON with venv. Run \`apt install $PYTHON-venv\`."
  [ -z "$WHEELS" ] || [ -d "$WHEELS" ] || lacks "the folder $WHEELS. Fill it with \`make wheels\` on a board that is online."
  if [ -z "$CPU_ONLY" ]; then
    [ -n "$L4T" ] || lacks "JetPack: this is not a Jetson. Give CPU_ONLY=1 to install without a GPU."
    if [ -z "$WHEELS" ]; then
      has nvcc || lacks "nvcc, to compile pycuda. Run \`apt install nvidia-jetpack\`."
      has g++ || lacks "g++. Run \`apt install build-essential\`."
      "$PYTHON" -c 'import os, sysconfig as s; os.stat(s.get_path("include") + "/Python.h")' 2> /dev/null ||
        lacks "Python's headers. Run \`apt install $PYTHON-dev\`."
    fi
    if [ "$L4T" = 32 ]; then
      case $TENSORRT_WHEEL in
        *tensorrt-8*-cp38-*.whl) [ -f "$TENSORRT_WHEEL" ] || lacks "the file $TENSORRT_WHEEL." ;;
        *) "$OPT/venv/bin/python" -c 'import tensorrt' 2> /dev/null ||
          lacks "a cp38 tensorrt wheel. Give its path as TENSORRT_WHEEL; docs/jetson.md says how to get one." ;;
      esac
    else
      "$PYTHON" -c 'import tensorrt' 2> /dev/null || lacks "JetPack's tensorrt. Run \`apt install python3-libnvinfer\`."
    fi
  fi
  [ -z "$missing" ] || { echo "Nothing was changed." >&2; exit 1; }
}

pip() {
  [ -z "$WHEELS" ] || set -- "$@" --no-index --find-links "$WHEELS"
  "$OPT/venv/bin/python" -m pip "$@" --quiet --disable-pip-version-check
}

program() {
  mkdir -p "$OPT/engines"
  "$PYTHON" -m venv $SITE "$OPT/venv"
  pip install --upgrade pip # Ubuntu 18.04's does not know the wheels' tags
  pip install --constraint "$PINS" "$SOURCE" $PYCUDA ${TENSORRT_WHEEL:+"$TENSORRT_WHEEL"}
  : > "$OPT/environment"
  [ "$L4T" != 32 ] || printf 'OPENBLAS_CORETYPE=ARMV8\nLD_PRELOAD=libgomp.so.1\n' > "$OPT/environment"
  # Each in its own process, because a bad one crashes the interpreter.
  for module in numpy cv2 onnxruntime genicam.gentl ${PYCUDA:+tensorrt pycuda.driver}; do
    "$OPT/venv/bin/python" -c "import $module" || { echo "$module does not import. See docs/jetson.md." >&2; exit 1; }
  done
}

service() {
  mkdir -p "$ETC" "$UNITS" "$ROOT/etc/sysctl.d" "$(dirname "$COMMAND")"
  printf '%s\n' '#!/bin/sh' 'set -a; . /opt/edgeclean/environment' \
    'exec /opt/edgeclean/venv/bin/python -I -m edgeclean "$@"' > "$COMMAND"
  chmod 755 "$COMMAND"
  [ -e "$ETC/can.env" ] || printf 'CHANNEL=can0\nBITRATE=250000\n' > "$ETC/can.env"
  [ -e "$ETC/edgeclean.toml" ] || "$OPT/venv/bin/python" -I -m edgeclean init --out "$ETC/edgeclean.toml"
  echo 'net.core.rmem_max = 16777216' > "$ROOT/etc/sysctl.d/60-edgeclean.conf" # room for whole GigE frames
  cp "$SOURCE"/systemd/edgeclean*.service "$SOURCE"/systemd/edgeclean*.path "$UNITS"
  [ -z "$ROOT" ] || return 0
  id edgeclean > /dev/null 2>&1 || useradd --system --home-dir /var/lib/edgeclean --shell /usr/sbin/nologin edgeclean
  sysctl --quiet --load /etc/sysctl.d/60-edgeclean.conf || true
  systemctl daemon-reload
  systemctl enable edgeclean.service
  systemctl start edgeclean-can.service || echo "CAN did not come up. Check $ETC/can.env." >&2
  systemctl try-restart edgeclean.service || echo "The service did not restart. It may need \`sudo make engine\`." >&2
  echo "Installed. Next: sudo make engine, and then docs/fitting.md."
}

wheels() {
  scratch=$(mktemp -d)
  "$PYTHON" -m venv "$scratch"
  "$scratch/bin/python" -m pip install --quiet --upgrade pip
  "$scratch/bin/python" -m pip wheel --quiet --wheel-dir "${WHEELS:?Give WHEELS=FOLDER}" --constraint "$PINS" \
    pip setuptools wheel "$SOURCE" $PYCUDA
  rm -r "$scratch"
}

uninstall() {
  [ -n "$ROOT" ] || systemctl disable --now edgeclean.service edgeclean-flush.path edgeclean-can.service || true
  rm -rf "$OPT" "$COMMAND" "$UNITS"/edgeclean*.service "$UNITS"/edgeclean*.path "$ROOT/etc/sysctl.d/60-edgeclean.conf"
  [ -n "$ROOT" ] || systemctl daemon-reload
  echo "Removed. $ETC, /var/lib/edgeclean and the user that owns it were kept."
}

case ${1:-all} in
  all) check; program; service ;;
  check | program | service | wheels | uninstall) "$1" ;;
  *) sed -n '2,9s/^# \{0,1\}//p' "$0" >&2; exit 2 ;;
esac
