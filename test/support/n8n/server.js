// A real n8n process on loopback, with the package installed.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const { delay, until } = require('../until');
const { EditorApi } = require('./editorApi');
const { installN8n, pathWith } = require('./install');
const { installTarball, tempDir } = require('./package');
const { run } = require('./programs');

/** Keeps n8n on loopback, and from calling home. */
const QUIET = {
	N8N_LISTEN_ADDRESS: '127.0.0.1',
	N8N_SECURE_COOKIE: 'false',
	N8N_DIAGNOSTICS_ENABLED: 'false',
	N8N_VERSION_NOTIFICATIONS_ENABLED: 'false',
	N8N_TEMPLATES_ENABLED: 'false',
	N8N_VERIFIED_PACKAGES_ENABLED: 'false',
	N8N_LICENSE_AUTO_RENEW_ENABLED: 'false',
	N8N_DYNAMIC_BANNERS_ENABLED: 'false',
	N8N_PERSONALIZATION_ENABLED: 'false',
};

/** For `spawn`. */
const NOT_ROOT = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

async function freePort() {
	const server = net.createServer();
	await once(server.listen(0, '127.0.0.1'), 'listening');
	const { port } = server.address();
	await new Promise((resolve) => server.close(resolve));
	return port;
}

/** Signals a process that we started, or presses `Ctrl+C` at its terminal, and waits for its end. */
async function end(child, signal) {
	if (child.exitCode !== null || child.signalCode !== null) return;
	if (signal === 'Ctrl+C') child.stdin.write('\x03');
	else child.kill(signal);
	await once(child, 'exit');
}

class N8n extends EditorApi {
	children = [];
	/** A command that is given n8n's own as its arguments. */
	entryPoint = [];
	/** Whether the next start has a terminal. */
	atTerminal = false;

	/** `install(nodesDir, env)` puts the package in place. `first(n8n)` runs before the main starts. */
	static async start({ env, install = installTarball, first, unprivileged } = {}) {
		const n8n = new N8n();
		n8n.release = await installN8n();
		n8n.folder = tempDir('n8n');
		n8n.nodesDir = path.join(n8n.folder, '.n8n/nodes');
		n8n.logFile = path.join(n8n.folder, 'output.log');
		const port = await freePort();
		n8n.url = `http://127.0.0.1:${port}`;
		// The caller's own N8N_ and DB_ settings could point this n8n at their real data.
		const inherited = Object.entries(process.env).filter(
			([name]) => !/^(N8N_|DB_|EXECUTIONS_|QUEUE_)/.test(name),
		);
		const base = {
			...Object.fromEntries(inherited),
			PATH: pathWith(n8n.release.node),
			NODE_ENV: 'production',
		};
		n8n.env = {
			...base,
			...QUIET,
			...n8n.release.env,
			N8N_USER_FOLDER: n8n.folder,
			N8N_PORT: port,
			// Node 22 and later start n8n sooner with this.
			NODE_COMPILE_CACHE: path.join(n8n.release.dir, '.compiled'),
			...env,
		};
		n8n.installEnv = { ...base, NODE_ENV: undefined };
		try {
			await install(n8n.nodesDir, n8n.installEnv);
			if (unprivileged && NOT_ROOT.uid) await n8n.leaveRoot();
			await first?.(n8n);
			await n8n.boot();
			await n8n.setUpOwner();
		} catch (error) {
			await n8n.stop();
			throw error;
		}
		return n8n;
	}

	/** Root's cache is closed to other users, so n8n and its Node are linked into the folder. */
	async leaveRoot() {
		await run('chown', ['-R', `${NOT_ROOT.uid}:${NOT_ROOT.gid}`, this.folder]);
		const copy = async (from, name) => {
			const to = path.join(this.folder, name);
			await run('cp', ['-al', from, to]).catch(() => run('cp', ['-aT', from, to]));
			return to;
		};
		const dir = await copy(this.release.dir, 'n8n');
		const prefix = await copy(path.resolve(this.release.node, '../..'), 'node');
		// conda-forge's Node would look for its OpenSSL settings where it was installed.
		const node = path.join(
			fs.mkdirSync(path.join(this.folder, 'bin'), { recursive: true }),
			'node',
		);
		const script = `#!/bin/sh\nOPENSSL_CONF=/dev/null exec "${prefix}/bin/node" "$@"\n`;
		fs.writeFileSync(node, script, { mode: 0o755 });
		this.release = { ...this.release, node, bin: this.release.bin.replace(this.release.dir, dir) };
		Object.assign(this.env, { HOME: this.folder, PATH: `${path.dirname(node)}:/usr/bin:/bin` });
		this.user = NOT_ROOT;
	}

	get isOld() {
		return this.release.version.startsWith('1.');
	}

	get output() {
		return fs.readFileSync(this.logFile, 'utf8');
	}

	/** Starts `n8n COMMAND`, and waits until it prints `ready`. */
	async launch(command, ready, moreEnv) {
		const log = fs.openSync(this.logFile, 'a');
		const before = this.output.length;
		const env = { ...this.env, ...moreEnv, N8N_RUNNERS_BROKER_PORT: await freePort() };
		const words = [...this.entryPoint, this.release.node, this.release.bin, command];
		const [program, ...args] = this.atTerminal
			? ['script', '-qfec', `exec "${words.join('" "')}"`, '/dev/null']
			: words;
		const child = spawn(program, args, {
			...this.user,
			env,
			cwd: this.folder,
			stdio: [this.atTerminal ? 'pipe' : 'ignore', log, log],
		});
		fs.closeSync(log);
		this.children.push(child);
		const isReady = () => {
			if (child.exitCode !== null) throw new Error(`n8n exited:\n${this.output.slice(-3000)}`);
			return ready.test(this.output.slice(before));
		};
		await until(isReady, { timeoutMs: 240_000, everyMs: 250 });
		return child;
	}

	async boot() {
		this.main = await this.launch('start', /Editor is now accessible/);
	}

	async startWorker(env) {
		return await this.launch('worker', /worker is now ready/, env);
	}

	/** `whileDown` runs between the stop and the start. */
	async restart(whileDown, signal = 'SIGTERM') {
		await end(this.main, signal);
		await whileDown?.();
		await this.boot();
	}

	async stop() {
		// Node writes its compile cache only at a clean exit, and the cache halves each later start.
		if (this.main) await Promise.race([end(this.main, 'SIGTERM'), delay(5000, 0, { ref: false })]);
		await Promise.all(this.children.map((child) => end(child, 'SIGKILL')));
		fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
	}
}

module.exports = { end, freePort, N8n, NOT_ROOT };
