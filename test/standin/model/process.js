// The model's own process. It answers each list of texts with their unit vectors, in base64.
const { createRequire } = require('node:module');
const path = require('node:path');
const { prepareGraph } = require('./bertGraph');

const { repository, prefix = '', needsGraph, runtime, folder } = JSON.parse(process.argv[2]);
const fromRuntime = createRequire(path.join(runtime, 'package.json'));
const BATCH = 32;
const PROGRESS_EVERY_MS = 5000;

async function load() {
	const { env, pipeline } = fromRuntime('@huggingface/transformers');
	Object.assign(env, { cacheDir: folder, localModelPath: path.join(folder, 'built') });
	if (needsGraph)
		await prepareGraph(
			repository,
			path.join(env.localModelPath, repository),
			fromRuntime('onnx-proto').onnx,
		);
	let sayAt = Date.now() + PROGRESS_EVERY_MS;
	function showProgress({ status, progress }) {
		if (status !== 'progress' || Date.now() < sayAt) return;
		sayAt = Date.now() + PROGRESS_EVERY_MS;
		console.error(`Fetching ${repository} from Hugging Face: ${Math.round(progress)}%`);
	}
	return await pipeline('feature-extraction', repository, {
		dtype: 'fp32',
		progress_callback: showProgress,
	});
}

let loading;
async function embed(texts) {
	const extract = await (loading ??= load());
	// Texts of like length share a batch, since each is padded to the longest.
	const byLength = texts.toSorted((a, b) => a.length - b.length);
	const vectors = new Map();
	for (let first = 0; first < texts.length; first += BATCH) {
		const batch = byLength.slice(first, first + BATCH);
		const { data, dims } = await extract(
			batch.map((text) => prefix + text),
			{ pooling: 'mean', normalize: true },
		);
		batch.forEach((text, index) => {
			const vector = data.slice(index * dims[1], (index + 1) * dims[1]);
			vectors.set(text, Buffer.from(vector.buffer).toString('base64'));
		});
	}
	return texts.map((text) => vectors.get(text));
}

let answered = Promise.resolve();
process.on('message', (texts) => {
	answered = answered
		.then(() => embed(texts))
		.then(
			(vectors) => process.send({ vectors }),
			({ message }) => process.send({ error: message }),
		);
});
