// One life of an n8n process, inside a test: its own copy of the package's modules, its own folder
// and signals, and a view of the clock that stops when it is killed.
const { EventEmitter } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');

const NODES = path.resolve(__dirname, '../../dist/nodes/Semantik');
const ACTION = 'n8n-nodes-semantik.semantik';
const compiled = new Map();
const resolved = new Map();

/** jest's own look-up is slow, and each process would repeat it for every import. */
function resolve(name) {
	if (!resolved.has(name)) resolved.set(name, require.resolve(name));
	return resolved.get(name);
}

/** The file system, with the faults that `disk` has at the time. Permissions would not stop root. */
function faultyDisk(disk) {
	const failure = (code) => Object.assign(new Error(code), { code });
	const writing =
		(name) =>
		(...args) => {
			if (disk.readOnly) throw failure('EROFS');
			return fs[name](...args);
		};
	async function readFile(file, ...args) {
		if (file.endsWith('.jsonl') && disk.failedReads-- > 0) throw failure('EIO');
		return await fs.promises.readFile(file, ...args);
	}
	const names = ['writeFileSync', 'appendFileSync', 'renameSync', 'unlinkSync'];
	return {
		...fs,
		...Object.fromEntries(names.map((name) => [name, writing(name)])),
		openSync(...args) {
			const descriptor = writing('openSync')(...args);
			disk.open.add(descriptor);
			return descriptor;
		},
		closeSync: (descriptor) => (disk.open.delete(descriptor), fs.closeSync(descriptor)),
		promises: { ...fs.promises, readFile },
	};
}

/** A `require` for the package that evaluates each of its modules anew, with `process` as given. */
function freshPackage(process) {
	const loaded = new Map();
	function load(name, from = NODES) {
		if (name === 'node:fs') return faultyDisk(process.disk);
		if (!name.startsWith('.')) return require(name);
		const file = resolve(path.join(from, name));
		if (!compiled.has(file)) {
			compiled.set(
				file,
				new Function('require', 'exports', 'process', fs.readFileSync(file, 'utf8')),
			);
		}
		if (!loaded.has(file)) {
			loaded.set(file, {});
			compiled.get(file)((next) => load(next, path.dirname(file)), loaded.get(file), process);
		}
		return loaded.get(file);
	}
	return load;
}

class Process extends EventEmitter {
	dead = false;
	argv = ['node', 'n8n', 'start'];
	disk = { readOnly: false, failedReads: 0, open: new Set() };
	/** As at a terminal. */
	stdout = { isTTY: true };
	stdin = new EventEmitter();
	timers = new Set();

	/** `skewMs` is how wrong the machine's clock was when the process started. */
	constructor(clock, folder, { skewMs = 0, env } = {}) {
		super();
		this.env = { N8N_USER_FOLDER: folder, ...env };
		this.journals = path.join(folder, '.n8n/semantik-triggers');
		this.trueNow = clock.now;
		this.clock = {
			now: () => clock.now() + skewMs,
			after: (ms, callback) => {
				if (this.dead) return () => {};
				const cancel = clock.after(ms, () => (this.timers.delete(cancel), callback()));
				this.timers.add(cancel);
				return () => (this.timers.delete(cancel), cancel());
			},
		};
		this.loadPackage();
	}

	/** Also what n8n does when the package is updated in the editor. */
	loadPackage() {
		this.require = freshPackage(this);
		this.types = {
			[ACTION]: new (this.require('./Semantik.node').Semantik)(),
			'n8n-nodes-semantik.semantikTrigger': new (this.require(
				'./SemantikTrigger.node',
			).SemantikTrigger)(),
		};
	}

	/** The node types, with an action that waits by this process's clock. */
	get skippingTypes() {
		const { clock } = this;
		const { runItems } = this.require('./actions/runItems');
		const { description } = this.types[ACTION];
		async function execute() {
			return await runItems(this, clock);
		}
		return { ...this.types, [ACTION]: { description, execute } };
	}

	/** The text of every journal. */
	get journal() {
		return this.journalFiles.map((file) => fs.readFileSync(file, 'utf8')).join('');
	}

	get journalFiles() {
		const names = fs.existsSync(this.journals) ? fs.readdirSync(this.journals) : [];
		return names
			.filter((name) => name.endsWith('.jsonl'))
			.map((name) => path.join(this.journals, name));
	}

	die() {
		this.dead = true;
		for (const cancel of this.timers) cancel();
	}
}

module.exports = { Process };
