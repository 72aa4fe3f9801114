// Redis and PostgreSQL on loopback, for n8n's queue mode.
const { spawn } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { until } = require('../until');
const { tempDir } = require('./package');
const { programDir, run } = require('./programs');
const { end, freePort, NOT_ROOT } = require('./server');

const DEBIAN = '/usr/lib/postgresql';

/** Returns the `env` that points n8n at the two, `withoutDatabase(work)` and `stop`. */
async function startQueueServers() {
	const dir = tempDir('queue');
	// PostgreSQL refuses to run as root.
	if (NOT_ROOT.uid) fs.chownSync(dir, NOT_ROOT.uid, NOT_ROOT.gid);
	const options = { cwd: dir, ...NOT_ROOT };
	const children = [];
	async function launch(program, args, ready) {
		let output = '';
		const child = spawn(program, args, options);
		children.push(child);
		for (const stream of [child.stdout, child.stderr])
			stream.on('data', (text) => (output += text));
		await until(() => ready.test(output) || child.exitCode !== null, { timeoutMs: 60_000 });
		if (child.exitCode !== null) throw new Error(`${program} exited:\n${output}`);
		return child;
	}
	const find = (program, spec, dirs) =>
		programDir(program, { dirs, spec, into: path.join(dir, spec) });
	const debian = fs.existsSync(DEBIAN)
		? fs.readdirSync(DEBIAN).map((version) => `${DEBIAN}/${version}/bin`)
		: [];
	const postgres = await find('initdb', 'postgresql', debian);
	const redis = await find('redis-server', 'redis-server');
	const [dbPort, redisPort] = [await freePort(), await freePort()];

	await run(
		`${postgres}/initdb`,
		['-D', 'data', '-U', 'n8n', '-A', 'trust', '-E', 'UTF8', '--no-locale'],
		options,
	);
	const startDatabase = () =>
		launch(
			`${postgres}/postgres`,
			['-D', 'data', '-h', '127.0.0.1', '-p', dbPort, '-k', '', '-F'],
			/ready to accept/,
		);
	let database = await startDatabase();
	await launch(
		`${redis}/redis-server`,
		['--bind', '127.0.0.1', '--port', redisPort, '--save', ''],
		/Ready to accept/,
	);
	return {
		env: {
			EXECUTIONS_MODE: 'queue',
			QUEUE_BULL_REDIS_HOST: '127.0.0.1',
			QUEUE_BULL_REDIS_PORT: redisPort,
			DB_TYPE: 'postgresdb',
			DB_POSTGRESDB_HOST: '127.0.0.1',
			DB_POSTGRESDB_PORT: dbPort,
			DB_POSTGRESDB_USER: 'n8n',
			DB_POSTGRESDB_DATABASE: 'postgres',
		},
		async withoutDatabase(work) {
			await end(database, 'SIGINT');
			await work().finally(async () => (database = await startDatabase()));
		},
		async stop() {
			await Promise.all(children.map((child) => end(child, 'SIGINT')));
			fs.rmSync(dir, { recursive: true });
		},
	};
}

module.exports = { startQueueServers };
