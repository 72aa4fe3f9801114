// The entry of every npm command that runs something: installs and builds first, so that each
// works in a fresh clone. It may require nothing from node_modules before that.
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { root, tempDir } = require('./support/n8n/package');

const [name, ...args] = process.argv.slice(2);
const PROGRAMS = { demo: './demo/demo.js', bench: './bench/bench.js' };

// `npm run` hands our .npmrc on to every npm that we start, and n8n's sqlite3 needs its script.
delete process.env.npm_config_ignore_scripts;

function step(command, commandArgs) {
	// Set-up talks on stderr, so that `npm run -s bench -- --json` prints JSON alone.
	const { status } = spawnSync(command, commandArgs, { cwd: root, stdio: ['ignore', 2, 2] });
	if (status !== 0) process.exit(1);
}

function setUp() {
	const changedAt = (file) =>
		fs.statSync(path.join(root, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
	if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
		console.error('Installing dependencies');
		step('npm', ['ci', '--include=dev']);
	}
	if (!process.env.SEMANTIK_BUILT) step('npm', ['run', '--silent', 'build']);
}

async function runJest() {
	if (!['quick', 'live', 'meaning'].includes(name))
		await require('./support/n8n/install').installN8n();
	const scratch = tempDir('jest');
	const outputFile = path.join(scratch, 'results.json');
	const jest = [
		require.resolve('jest/bin/jest'),
		'-c',
		'test/jest.config.js',
		'--json',
		'--outputFile',
		outputFile,
	];
	// n8n-core writes its settings file into N8N_USER_FOLDER.
	const env = {
		...process.env,
		SEMANTIK_SUITE: name,
		N8N_USER_FOLDER: scratch,
		N8N_LOG_LEVEL: 'silent',
	};
	const { status } = spawnSync(process.execPath, [...jest, ...args], {
		cwd: root,
		env,
		stdio: 'inherit',
	});
	if (fs.existsSync(outputFile)) {
		const results = JSON.parse(fs.readFileSync(outputFile));
		const failed = results.numFailedTests + results.numRuntimeErrorTestSuites;
		const skipped = results.numPendingTests ? `, ${results.numPendingTests} skipped` : '';
		console.log(`${results.numPassedTests} passed, ${failed} failed${skipped}`);
	}
	fs.rmSync(scratch, { recursive: true });
	process.exitCode = status ?? 1;
}

setUp();
(PROGRAMS[name] ? require(PROGRAMS[name]) : runJest)(args).catch((error) => {
	console.error(error);
	process.exitCode = 1;
});
