// Packs the built package, and installs it into an n8n user folder.
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { emptyProject, run } = require('./programs');

const root = path.resolve(__dirname, '../../..');

const tempDir = (name) => fs.mkdtempSync(path.join(os.tmpdir(), `semantik-${name}-`));

/** Packs `dist` as it is, into `dir`. Returns the tarball's path and the files in it. */
async function pack(dir, cwd = root) {
	// npm 10 runs `prepare` in spite of --ignore-scripts, and its output comes before the JSON.
	const output = await run(
		'npm',
		['pack', '--json', '--ignore-scripts', '--pack-destination', dir],
		{ cwd },
	);
	const [{ filename, files }] = JSON.parse(output.slice(output.search(/^\[$/m)));
	return { tarball: path.join(dir, filename), files: files.map((file) => file.path) };
}

/** `npm install SOURCE` in the folder where n8n looks for community nodes. */
async function npmInstall(nodesDir, source, env) {
	emptyProject(nodesDir, { name: 'installed-nodes', dependencies: {} });
	await run('npm', ['install', '--prefer-offline', '--loglevel=error', source], {
		cwd: nodesDir,
		env,
	});
}

async function installTarball(nodesDir, env) {
	fs.mkdirSync(nodesDir, { recursive: true });
	await npmInstall(nodesDir, (await pack(nodesDir)).tarball, env);
}

module.exports = { installTarball, npmInstall, pack, root, tempDir };
