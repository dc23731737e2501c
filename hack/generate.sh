#!/usr/bin/env bash
# Regenerates the deep-copy methods, the CRDs and pkg/client from the types in pkg/apis,
# and the roles and the webhook of the chart and the Kustomize base from internal/config/rbac and the guard.
#
# Usage: hack/generate.sh [directory]
# With a directory, the files go there, at the same relative paths, and the checkout is left alone.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
mkdir -p "${1:-$root}"
destination=$(cd "${1:-$root}" && pwd)
cd "$root"

module=$(go list -m)
apis=(flagger/v1beta1 haldane/v1alpha1)
packages=("${apis[@]/#/./pkg/apis/}")
client=$module/pkg/client

# Output is staged, so a generator that fails leaves the old files in place.
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# run starts a tool from the codegen module here, where the API's imports resolve.
run() {
	local tool
	tool=$(go -C hack/tools/codegen tool -n "$1")
	"$tool" "${@:2}"
}

# "Dangerous" types are floats, which metric bounds are.
for api in "${packages[@]}"; do
	run controller-gen "paths=$api" \
		object "output:object:dir=$stage/$api" \
		crd:allowDangerousTypes=true "output:crd:dir=$stage/artifacts/crds"
done

run client-gen --clientset-name versioned --input-base "$module/pkg/apis" "${apis[@]/#/--input=}" \
	--output-dir "$stage/pkg/client/clientset" --output-pkg "$client/clientset"

run lister-gen --output-dir "$stage/pkg/client/listers" --output-pkg "$client/listers" "${packages[@]}"

run informer-gen --versioned-clientset-package "$client/clientset/versioned" --listers-package "$client/listers" \
	--output-dir "$stage/pkg/client/informers" --output-pkg "$client/informers" "${packages[@]}"

# A packaged chart can hold only what is under its own directory.
mkdir -p "$stage/charts/haldane/files"
cp -R "$stage/artifacts/crds" "$stage/charts/haldane/files/crds"
cp -R artifacts/policies "$stage/charts/haldane/files"
# Kustomize reads no file above a base, and a kustomization among the policies would break `kubectl apply -f`.
mkdir -p "$stage/kustomize/base"
cp -R artifacts/policies "$stage/kustomize/base"

# hack/verify-generated.sh lists the same paths.
rm -rf "$destination/artifacts/crds" "$destination"/charts/haldane/files/{crds,policies} "$destination/kustomize/base/policies" \
	"$destination/pkg/client" "$destination"/pkg/apis/*/*/zz_generated.*
cp -R "$stage/artifacts" "$stage/charts" "$stage/kustomize" "$stage/pkg" "$destination"

# This comes last, since it compiles against the deep-copy methods.
go run ./hack/rbac "$destination"
