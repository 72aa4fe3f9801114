const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const { text } = require('node:stream/consumers');

const DIR = path.resolve(__dirname, '../../examples');

const EXAMPLES = fs.readdirSync(DIR).flatMap((file) => /^(.*)\.json$/.exec(file)?.[1] ?? []);

/** An example workflow, with its example.com addresses pointed at `url`, and the Data Table `tableId` chosen. */
const example = (name, url, tableId) =>
	fromJson(fs.readFileSync(path.join(DIR, `${name}.json`), 'utf8'), url, tableId);

function fromJson(json, url, tableId = '') {
	const workflow = JSON.parse(json.replace(/https:\/\/\w+\.example\.com/g, url));
	for (const { parameters } of workflow.nodes)
		if (parameters.dataTableId?.value === '') parameters.dataTableId.value = tableId;
	return workflow;
}

/**
 * A chat model with OpenAI's API that follows a script: it reads the user's words as lines of
 * `TOOL: ARGUMENT`, makes those calls one by one, and answers with the last result.
 */
function chatCompletion({ messages, tools }) {
	const script = messages.find(({ role }) => role === 'user').content.split('\n');
	const results = messages.filter(({ role }) => role === 'tool');
	const [name, argument] = script[results.length]?.split(': ') ?? [];
	if (!name) return { role: 'assistant', content: results.at(-1).content };
	const [parameter] = tools.find((tool) => tool.function.name === name).function.parameters
		.required;
	const call = { name, arguments: JSON.stringify({ [parameter]: argument }) };
	const tool_calls = [{ index: 0, id: `call_${results.length}`, type: 'function', function: call }];
	return { role: 'assistant', content: null, tool_calls };
}

/** What the examples talk to besides Semantik, on loopback: a team chat, a chat model. */
async function startNeighbours() {
	const neighbours = { posts: [], paths: [], prompts: [] };
	neighbours.clear = () => (neighbours.posts.length = neighbours.paths.length = 0);
	const server = http.createServer(async (request, response) => {
		const body = JSON.parse(await text(request));
		response.setHeader('content-type', 'application/json');
		if (!request.url.endsWith('/chat/completions')) {
			neighbours.posts.push(body.text);
			neighbours.paths.push(request.url);
			return response.end('{}');
		}
		neighbours.prompts.push(body);
		const message = chatCompletion(body);
		const choice = { index: 0, finish_reason: message.tool_calls ? 'tool_calls' : 'stop' };
		if (!body.stream) return response.end(JSON.stringify({ choices: [{ ...choice, message }] }));
		response.setHeader('content-type', 'text/event-stream');
		response.end(
			`data: ${JSON.stringify({ choices: [{ ...choice, delta: message }] })}\n\ndata: [DONE]\n\n`,
		);
	});
	await once(server.listen(0, '127.0.0.1'), 'listening');
	neighbours.url = `http://127.0.0.1:${server.address().port}`;
	neighbours.stop = () => server.close().closeAllConnections();
	return neighbours;
}

module.exports = { example, EXAMPLES, fromJson, startNeighbours };
