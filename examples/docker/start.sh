# Links the package into n8n's folder, and runs the command that it is given. That folder is a
# volume, which hides what an image puts there and may hold an earlier version of the package.
set -eu
modules="${N8N_USER_FOLDER:-$HOME}/.n8n/nodes/node_modules"
link="$modules/n8n-nodes-semantik"
package="$(dirname "$0")/package"
# In queue mode another container may be loading the package through the same link.
if [ "$(readlink "$link")" != "$package" ]; then
	mkdir -p "$modules"
	rm -rf "$link"
	ln -sfn "$package" "$link"
fi
exec "$@"
