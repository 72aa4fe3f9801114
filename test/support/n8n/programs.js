// Finds or installs the outside programs that the demo, the benchmark and the e2e tests run.
const { spawn } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const cacheDir =
	process.env.SEMANTIK_CACHE_DIR ??
	path.join(process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), '.cache'), 'n8n-nodes-semantik');

const PROGRESS_EVERY_MS = 20_000;

/** Runs a command to its end and returns its stdout. With a `label`, prints progress meanwhile. */
function run(command, args, { label, ...options } = {}) {
	const started = Date.now();
	const say = (text) => label && process.stderr.write(`${label}: ${text}\n`);
	const elapsed = () => `${Math.round((Date.now() - started) / 1000)} s`;
	say('started');
	const progress = setInterval(() => say(`${elapsed()} so far`), PROGRESS_EVERY_MS);
	return new Promise((resolve, reject) => {
		const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
		let stdout = '';
		let stderr = '';
		child.stdout.on('data', (chunk) => (stdout += chunk));
		child.stderr.on('data', (chunk) => (stderr += chunk));
		child.on('error', reject);
		child.on('close', (code) => {
			if (code !== 0) {
				const tail = (stdout + stderr).slice(-4000);
				return reject(new Error(`${command} ${args.join(' ')} exited with ${code}\n${tail}`));
			}
			say(`done in ${elapsed()}`);
			resolve(stdout);
		});
	}).finally(() => clearInterval(progress));
}

function findOnPath(name, moreDirs = []) {
	return [...process.env.PATH.split(path.delimiter), ...moreDirs]
		.map((dir) => path.join(dir, name))
		.find((file) => fs.existsSync(file));
}

/** Fills `cacheDir/name` once. An install that was cut short leaves no marker and is done again. */
async function cached(name, install) {
	const dir = path.join(cacheDir, name);
	const marker = path.join(dir, '.complete');
	if (!fs.existsSync(marker)) {
		fs.rmSync(dir, { recursive: true, force: true });
		fs.mkdirSync(cacheDir, { recursive: true });
		await install(dir);
		fs.writeFileSync(marker, '');
	}
	return dir;
}

const fromCondaForge = (dir, spec) =>
	run('micromamba', ['create', '-y', '-p', dir, '-c', 'conda-forge', spec], {
		label: `Installing ${spec} from conda-forge`,
	});

function emptyProject(dir, manifest) {
	fs.mkdirSync(dir, { recursive: true });
	fs.writeFileSync(path.join(dir, 'package.json'), JSON.stringify({ private: true, ...manifest }));
}

/** The path of a `node` of this major version: the running one, conda-forge's, or npm's `node`. */
async function nodeBinary(major) {
	if (process.versions.node.startsWith(`${major}.`)) return process.execPath;
	const dir = await cached(`node-${major}`, async (target) => {
		if (findOnPath('micromamba')) return await fromCondaForge(target, `nodejs=${major}`);
		emptyProject(target);
		const build = `node-${process.platform === 'darwin' && process.arch === 'arm64' ? 'bin-' : ''}${process.platform}-${process.arch}`;
		await run('npm', ['install', `${build}@${major}`, '--ignore-scripts'], {
			cwd: target,
			label: `Installing Node ${major} from npm`,
		});
		fs.symlinkSync(path.join('node_modules', build, 'bin'), path.join(target, 'bin'));
	});
	return path.join(dir, 'bin', 'node');
}

/** The folder that holds `program`: one on PATH or in `dirs`, or else conda-forge's `spec` in `into`. */
async function programDir(program, { dirs, spec, into }) {
	const found = findOnPath(program, dirs);
	if (found) return path.dirname(found);
	if (!findOnPath('micromamba')) {
		throw new Error(`${program} is not on PATH. Install ${spec}, or micromamba to fetch it.`);
	}
	await fromCondaForge(into, spec);
	return path.join(into, 'bin');
}

/** The path of a program from PATH, or else from the conda-forge package of the same name. */
async function cachedProgram(name) {
	const found = findOnPath(name);
	if (found) return found;
	const dir = await cached(name, (into) => programDir(name, { spec: name, into }));
	return path.join(dir, 'bin', name);
}

module.exports = {
	cached,
	cacheDir,
	cachedProgram,
	emptyProject,
	findOnPath,
	nodeBinary,
	programDir,
	run,
};
