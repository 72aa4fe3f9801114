// Installs a real n8n, with a Node that fits it, into the cache outside the checkout.
const fs = require('node:fs');
const path = require('node:path');
const { cached, emptyProject, nodeBinary, run } = require('./programs');

const RELEASES = {
	2.41: { version: '2.41.1', node: 24, env: { N8N_DISABLED_MODULES: 'mcp-registry' } },
	1.123: {
		version: '1.123.81',
		node: 20,
		// Its default expression engine needs isolated-vm, which has no build for Node 20.
		// Without a pool, its SQLite fails when two workflows are saved at once.
		env: { N8N_EXPRESSION_ENGINE: 'legacy', DB_SQLITE_POOL_SIZE: 3 },
		// It names its spreadsheet library by a URL outside the registry. No test reads a spreadsheet.
		overrides: { xlsx: '0.18.5' },
	},
};

/** The release line under test: `N8N_LINE=1.123` picks the older one. */
const line = process.env.N8N_LINE ?? '2.41';

const pathWith = (node) => path.dirname(node) + path.delimiter + process.env.PATH;

async function installN8n(wanted = line) {
	const release = RELEASES[wanted];
	if (!release) throw new Error(`N8N_LINE must be one of ${Object.keys(RELEASES).join(', ')}`);
	const node = await nodeBinary(release.node);
	const dir = await cached(`n8n-${release.version}`, async (cwd) => {
		emptyProject(cwd, { overrides: release.overrides });
		const env = { ...process.env, PATH: pathWith(node), JOBS: '2', CFLAGS: '-O1' };
		await run('npm', ['install', `n8n@${release.version}`, '--ignore-scripts'], {
			cwd,
			env,
			label: `Installing n8n ${release.version} (3 GB, some minutes, once)`,
		});
		// sqlite3 compiles itself where its binary cannot be downloaded. It uses Node-API, so the
		// headers of the running Node serve any version; conda-forge's lack uv.h.
		const prefix = path.resolve(process.execPath, '../..');
		const headers = fs.existsSync(path.join(prefix, 'include/node/uv.h'));
		await run('npm', ['rebuild', 'sqlite3'], {
			cwd,
			env: headers ? { ...env, npm_config_nodedir: prefix } : env,
			label: 'Building sqlite3',
		});
	});
	return { ...release, dir, node, bin: path.join(dir, 'node_modules/n8n/bin/n8n') };
}

module.exports = { installN8n, line, pathWith };
