// The runtime reads a model only as an ONNX graph. This builds one for a BERT that is fetched as bare weights.
const fs = require('node:fs');
const path = require('node:path');

const [FLOAT, INT32, INT64] = [1, 6, 7];
const ATTRIBUTE = { float: 1, int: 2 };
const FUSED = 'com.microsoft';

async function download(repository, name) {
	const response = await fetch(`https://huggingface.co/${repository}/resolve/main/${name}`);
	if (!response.ok) throw new Error(`Hugging Face answered ${response.status} for ${repository}`);
	return Buffer.from(await response.arrayBuffer());
}

/** A safetensors file is the length of a JSON header, the header, and the tensors' bytes. */
function tensorsOf(file) {
	const start = 8 + Number(file.readBigUInt64LE(0));
	return Object.entries(JSON.parse(file.subarray(8, start)))
		.filter(([, { dtype }]) => dtype === 'F32')
		.map(([name, { shape, data_offsets: offsets }]) => ({
			name,
			dims: shape,
			dataType: FLOAT,
			rawData: file.subarray(start + offsets[0], start + offsets[1]),
		}));
}

function graphOf(config, tensors) {
	const node = [];
	function step(opType, input, attributes = {}, domain = '') {
		const attribute = Object.entries(attributes).map(([name, value]) =>
			Number.isInteger(value)
				? { name, type: ATTRIBUTE.int, i: value }
				: { name, type: ATTRIBUTE.float, f: value },
		);
		node.push({ opType, input, output: [`step${node.length}`], attribute, domain });
		return node.at(-1).output[0];
	}
	const add = (a, b) => step('Add', [a, b]);
	const dense = (x, name) =>
		add(step('MatMul', [x, step('Transpose', [`${name}.weight`])]), `${name}.bias`);
	const norm = (x, name) =>
		step('LayerNormalization', [x, `${name}.LayerNorm.weight`, `${name}.LayerNorm.bias`], {
			epsilon: config.layer_norm_eps,
		});
	const lookUp = (kind, ids) => step('Gather', [`embeddings.${kind}_embeddings.weight`, ids]);

	const positions = step('CumSum', ['attention_mask', 'axis'], { exclusive: 1 });
	const mask = step('Cast', ['attention_mask'], { to: INT32 });
	const words = add(lookUp('word', 'input_ids'), lookUp('token_type', 'token_type_ids'));
	let x = norm(add(words, lookUp('position', positions)), 'embeddings');
	for (let index = 0; index < config.num_hidden_layers; index++) {
		const layer = `encoder.layer.${index}`;
		const inputs = ['query', 'key', 'value'].map((name) =>
			dense(x, `${layer}.attention.self.${name}`),
		);
		const attention = step(
			'MultiHeadAttention',
			[...inputs, '', mask],
			{ num_heads: config.num_attention_heads },
			FUSED,
		);
		x = norm(
			add(x, dense(attention, `${layer}.attention.output.dense`)),
			`${layer}.attention.output`,
		);
		const inner = step('Gelu', [dense(x, `${layer}.intermediate.dense`)], {}, FUSED);
		x = norm(add(x, dense(inner, `${layer}.output.dense`)), `${layer}.output`);
	}
	node.at(-1).output = ['last_hidden_state'];

	const used = new Set(node.flatMap(({ input }) => input));
	const port = (name, elemType, ...dims) => ({
		name,
		type: { tensorType: { elemType, shape: { dim: dims.map((dimParam) => ({ dimParam })) } } },
	});
	return {
		name: 'bert',
		node,
		initializer: [
			...tensors.filter(({ name }) => used.has(name)),
			{ name: 'axis', dataType: INT32, int32Data: [1] },
		],
		input: ['input_ids', 'attention_mask', 'token_type_ids'].map((name) =>
			port(name, INT64, 'texts', 'tokens'),
		),
		output: [port('last_hidden_state', FLOAT, 'texts', 'tokens', 'dimensions')],
	};
}

/** Fills `folder` with the model as the runtime wants it, unless that has been done. */
async function prepareGraph(repository, folder, onnx) {
	const file = path.join(folder, 'onnx/model.onnx');
	if (fs.existsSync(file)) return;
	console.error(`Fetching ${repository} from Hugging Face`);
	fs.mkdirSync(path.dirname(file), { recursive: true });
	for (const name of ['config.json', 'tokenizer.json', 'tokenizer_config.json'])
		fs.writeFileSync(path.join(folder, name), await download(repository, name));
	const config = JSON.parse(fs.readFileSync(path.join(folder, 'config.json')));
	const graph = graphOf(config, tensorsOf(await download(repository, 'model.safetensors')));
	const opsetImport = [{ version: 17 }, { domain: FUSED, version: 1 }];
	fs.writeFileSync(
		`${file}.new`,
		onnx.ModelProto.encode({ irVersion: 8, opsetImport, graph }).finish(),
	);
	fs.renameSync(`${file}.new`, file);
}

module.exports = { prepareGraph };
