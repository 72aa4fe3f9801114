// An earlier release of the package, built from its commit.
const fs = require('node:fs');
const path = require('node:path');
const { fromJson } = require('../examples');
const { npmInstall, pack, root, tempDir } = require('./package');
const { run } = require('./programs');

/** An `install` for `N8n.start`. The clone must have its history. */
const installRelease = (commit) => async (nodesDir, env) => {
	const cwd = tempDir('release');
	await run('git', ['archive', '--output', path.join(cwd, 'source.tar'), commit], { cwd: root });
	await run('tar', ['-xf', 'source.tar'], { cwd });
	fs.symlinkSync(path.join(root, 'node_modules'), path.join(cwd, 'node_modules'));
	await run('npm', ['run', 'build'], { cwd });
	await npmInstall(nodesDir, (await pack(cwd, cwd)).tarball, env);
	fs.rmSync(cwd, { recursive: true });
};

const releasedExample = async (commit, name, url) =>
	fromJson(await run('git', ['show', `${commit}:examples/${name}.json`], { cwd: root }), url);

module.exports = { installRelease, releasedExample };
