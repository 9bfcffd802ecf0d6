#!/usr/bin/env bash
# Unpacks Intel's offline GPU compiler into a folder, as FOLDER/ocloc. The stable
# release of Debian has one that knows neither block I/O nor bmg, so it comes
# from testing, by way of this system's mirror and with testing's own C library.
# Nothing is installed.
set -euo pipefail
folder=$(realpath --canonicalize-missing "${1:?usage: fetch-ocloc.sh FOLDER}")
[ ! -x "$folder/ocloc" ] || exit 0

# shellcheck disable=SC1091
release=$(. /etc/os-release && echo "$VERSION_CODENAME")
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $release" | sed -n 1p)
[ -n "$mirror" ] || { echo "apt has no source for $release" >&2 && exit 1; }

scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$folder" "$scratch"/{lists,archives}/partial
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror testing main" >"$scratch/testing.list"
cat >"$scratch/apt.conf" <<END
Dir::Etc { SourceList "$scratch/testing.list"; SourceParts "/dev/null"; };
Dir::State { Lists "$scratch/lists"; Status "/dev/null"; };
Dir::Cache "$scratch";
Acquire::Languages "none";
APT { Install-Recommends "false"; Sandbox::User "$(id -un)"; };
Debug::NoLocking "true";
END
apt=(apt-get --config-file "$scratch/apt.conf" -qq)
"${apt[@]}" update --error-on=any
"${apt[@]}" install --download-only intel-ocloc libigc2 libigdfcl2
find "$scratch/archives" -name '*.deb' -print0 | xargs -0 -I {} dpkg-deb --extract {} "$folder"

# The launcher comes last, so that an interrupted run starts over.
libraries=$folder/usr/lib/x86_64-linux-gnu
printf '#!/usr/bin/env bash\nexec %q --library-path %q %q "$@"\n' \
  "$libraries/ld-linux-x86-64.so.2" "$libraries" "$(find "$folder/usr/bin" -name 'ocloc*' -type f -print -quit)" \
  >"$scratch/ocloc"
install "$scratch/ocloc" "$folder/ocloc"
