#!/usr/bin/env bash
# The steps of a release, for the checkout that holds this script. CONTRIBUTING.md has the whole.
set -euo pipefail

usage='usage: release.sh check | pack TARGET BINARY FOLDER | publish FOLDER | crates [CARGO_FLAGS]'
root=$(cd "$(dirname "$0")/.." && pwd)
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml")
tag=v$version
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "error: $1" >&2
  exit 1
}

check() {
  local taken
  taken=$(remote_id "refs/tags/$tag")
  [ -z "$taken" ] || fail "$tag is released already. Raise the version in Cargo.toml."
}

# What is tried is the unpacked archive, and only one that works reaches the folder.
pack() {
  local archive=$work/patchgate-$1.tar.gz binary=$2 folder=$3 said
  mkdir "$work/in" "$work/out"
  cp -R "$root/README.md" "$root/LICENSE" "$root/share" "$work/in"
  cp "$binary" "$work/in/patchgate"
  # Or the tar of macOS adds a `._` file for each extended attribute.
  COPYFILE_DISABLE=1 tar -czf "$archive" -C "$work/in" patchgate README.md LICENSE share

  tar -xzf "$archive" -C "$work/out"
  said=$("$work/out/patchgate" --version)
  [ "$said" = "patchgate $version" ] || fail "the binary says \"$said\", and Cargo.toml says $version."
  PATCHGATE=$work/out/patchgate sh "$root/examples/demo.sh" || fail 'the binary does not get through the demo.'
  mkdir -p "$folder"
  mv "$archive" "$folder"
}

# Prints the id of a new draft, and where its files go. A draft has no tag, and only writers see it.
new_draft() {
  local left id
  left=$(api GET /releases | jq --arg tag "$tag" '.[] | select(.draft and .tag_name == $tag) | .id')
  for id in $left; do
    api DELETE "/releases/$id" > /dev/null
  done
  api POST /releases "$(jq -n --arg tag "$tag" '{tag_name: $tag, name: $tag, draft: true}')" |
    jq -r '"\(.id) \(.upload_url | sub("[{].*"; ""))"'
}

# upload URL FILE
upload() {
  request "Authorization: Bearer $token" --header 'Content-Type: application/octet-stream' --data-binary "@$2" "$1?name=${2##*/}"
}

# Prints a child of HEAD with the two files of $work. It has its own index, so the checkout stays as it is.
pinning_commit() {
  local -x GIT_INDEX_FILE=$work/index
  local name
  git -C "$root" read-tree HEAD
  for name in release.txt address; do
    git -C "$root" update-index --cacheinfo "100644,$(git -C "$root" hash-object -w "$work/$name"),action/$name"
  done
  git -C "$root" commit-tree -p HEAD -m "Release $tag" "$(git -C "$root" write-tree)"
}

publish() {
  local folder=$1 is_private draft id uploads hash name asset url commit
  compgen -G "$folder/patchgate-*.tar.gz" > /dev/null || fail "$folder holds no archive."
  check
  is_private=$(api GET '' | jq .private)

  draft=$(new_draft)
  read -r id uploads <<< "$draft"
  (cd "$folder" && sha256sum patchgate-*) > "$work/SHA256SUMS"
  upload "$uploads" "$work/SHA256SUMS" > /dev/null
  sed -n '/^#/p' "$root/action/release.txt" > "$work/release.txt"
  while read -r hash name; do
    asset=$(upload "$uploads" "$folder/$name")
    [[ $name = *.tar.gz ]] || continue
    url=$home/releases/download/$tag/$name
    # GitHub takes a token only at the asset's address in the API. Gitea has none, and takes it at the usual one.
    [ "$is_private" = false ] || url+=" $(jq -r --arg url "$url" '.url // $url' <<< "$asset")"
    echo "$hash $url" >> "$work/release.txt"
  done < "$work/SHA256SUMS"
  echo "$GITHUB_REPOSITORY@$tag" > "$work/address"
  commit=$(pinning_commit)

  # Publishing the draft makes the tag, so there is never a tag without its archives.
  # Until then a branch holds the commit: a job's token cannot release one that no branch reaches.
  branch=refs/heads/patchgate-release/$tag
  trap 'rm -rf "$work"; remote_git -C "$root" push --quiet "$home.git" ":$branch" || echo "warning: delete $branch" >&2' EXIT
  remote_git -C "$root" push --quiet --force "$home.git" "$commit:$branch"
  api PATCH "/releases/$id" "$(jq -n --arg tag "$tag" --arg commit "$commit" --arg action "$GITHUB_REPOSITORY" '{
    tag_name: $tag, target_commitish: $commit, draft: false, prerelease: ($tag | contains("-")),
    body: "Pin the Action with `uses: \($action)@\($commit) # \($tag)`."
  }')" > /dev/null
  [ "$(remote_id "refs/tags/$tag")" = "$commit" ] || fail "$tag is not at $commit. Delete the release and the tag."

  echo "Released $GITHUB_REPOSITORY@$commit # $tag"
  [ -z "${GITHUB_OUTPUT:-}" ] || echo "commit=$commit" >> "$GITHUB_OUTPUT"
}

# `cargo binstall` finds the archives through the crate's `repository`, which differs from copy to copy.
crates() {
  git -C "$root" archive HEAD | tar -x -C "$work"
  sed "/^\[package\]$/a\\
repository = \"${GITHUB_SERVER_URL:?}/${GITHUB_REPOSITORY:?}\"
" "$root/Cargo.toml" > "$work/Cargo.toml"
  cargo publish --locked --workspace --manifest-path "$work/Cargo.toml" "$@"
}

case ${1:-}:$# in
  check:1 | publish:2)
    # A failure inside `$(...)` must stop the release too. The bash of macOS, which only packs, lacks this option.
    shopt -s inherit_errexit
    # shellcheck source=scripts/forge.sh
    source "$root/scripts/forge.sh"
    "$@"
    ;;
  pack:4 | crates:*) "$@" ;;
  *) fail "$usage" ;;
esac
