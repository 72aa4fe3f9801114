// A real sentence model for the stand-in. It runs in a process of its own, from a runtime in the cache.
const { fork } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { cached, cacheDir, emptyProject, run } = require('../../support/n8n/programs');
const { GENERAL_TEXTS } = require('./generalTexts');

const RUNTIME = ['@huggingface/transformers@4.3.2', 'onnx-proto@8.0.1'];

/** By short name. The first is the demo's. */
const MODELS = {
	minilm: { repository: 'Xenova/all-MiniLM-L6-v2' },
	// Its authors ask for this prefix. Unrelated texts score about 0.75 with it, and about 0 with the other.
	e5: { repository: 'intfloat/e5-small-v2', prefix: 'query: ', needsGraph: true },
};

const installRuntime = () =>
	cached(`model-runtime-${RUNTIME[0].split('@').at(-1)}`, async (cwd) => {
		emptyProject(cwd);
		await run('npm', ['install', '--ignore-scripts', ...RUNTIME], {
			cwd,
			label: 'Installing the runtime for a sentence model (500 MB, once)',
		});
	});

const fromBase64 = (text) => new Float32Array(new Uint8Array(Buffer.from(text, 'base64')).buffer);

class Model {
	vectors = new Map();
	answers = [];

	/** With `keepsVectors`, each text's vector is kept in the cache for the next run. */
	static async load(shortName = 'minilm', { keepsVectors = false } = {}) {
		const definition = MODELS[shortName];
		if (!definition) throw new Error(`The model must be one of: ${Object.keys(MODELS).join(', ')}`);
		const model = new Model(definition, await installRuntime());
		if (keepsVectors) model.readVectors(path.join(cacheDir, `vectors-${shortName}.jsonl`));
		await model.learn(GENERAL_TEXTS);
		model.general = GENERAL_TEXTS.map((text) => model.vectorOf(text));
		model.dimensions = model.general[0].length;
		return model;
	}

	constructor(definition, runtime) {
		this.name = definition.repository.split('/')[1];
		const options = { ...definition, runtime, folder: path.join(cacheDir, 'models') };
		this.child = fork(path.join(__dirname, 'process.js'), [JSON.stringify(options)], {
			stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
		});
		this.child.on('message', (answer) => this.answers.shift()(answer));
		this.child.on('exit', () =>
			this.answers.splice(0).forEach((give) => give({ error: 'its process ended' })),
		);
	}

	/** Makes the vectors of `texts`, which `vectorOf` then gives at once. */
	async learn(texts) {
		const unknown = [...new Set(texts)].filter((text) => !this.vectors.has(text));
		if (unknown.length === 0) return;
		const { vectors, error } = await new Promise((give) => {
			this.answers.push(give);
			this.child.send(unknown);
		});
		if (error) {
			this.stop();
			throw new Error(error);
		}
		unknown.forEach((text, index) => this.vectors.set(text, fromBase64(vectors[index])));
		if (!this.file) return;
		fs.appendFileSync(
			this.file,
			unknown.map((text, index) => `${JSON.stringify([text, vectors[index]])}\n`).join(''),
		);
	}

	vectorOf(text) {
		if (!this.vectors.has(text)) throw new Error(`Call learn() first for: ${text}`);
		return this.vectors.get(text);
	}

	stop() {
		this.child.kill();
	}

	readVectors(file) {
		this.file = file;
		const lines = fs.existsSync(file) ? fs.readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
		for (const [text, vector] of lines.map((line) => JSON.parse(line)))
			this.vectors.set(text, fromBase64(vector));
	}
}

/**
 * The stand-in's settings for the demo and for serve.js: the model that SEMANTIK_STANDIN_MODEL names, and the
 * bar of SEMANTIK_STANDIN_BAR. If the model cannot be had, this says so and gives the settings for words.
 */
async function meaningFromEnv() {
	const { SEMANTIK_STANDIN_MODEL: name, SEMANTIK_STANDIN_BAR: bar = 'middle' } = process.env;
	if (name === 'words') return {};
	try {
		return { model: await Model.load(name), bar };
	} catch ({ message }) {
		console.error(
			`No sentence model could be had (${message.split('\n')[0]}), so the stand-in matches words.`,
		);
		return {};
	}
}

module.exports = { meaningFromEnv, Model, MODELS };
