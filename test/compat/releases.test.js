// Each folder here holds what a user of that release has saved. Its files never change.
const fs = require('node:fs');
const path = require('node:path');
const { flags } = require('../support/database');
const { buildWorkflow, retry, START, startWorkflow } = require('../support/engine');
const { useScene } = require('../support/scene');
const { chain, outputOf } = require('../support/workflows');
const { formLines } = require('./form');

const scene = useScene();
const RELEASES = fs.readdirSync(__dirname).filter((name) => /^\d/.test(name));
/**
 * A notice holds no value. An option that was added is saved with its value, so a switch may start as on.
 * In version 1.1 Rule had a default for each Kind, which is what today's one default stands for.
 * Three options of the trigger are gone, and n8n drops their values.
 * Catch Up and a tool's Limit have today's defaults in every version: see the changelog of 0.6.0.
 */
const mayChange = (line, version) =>
	/: notice =|\.options\.\w+: boolean =/.test(line) ||
	/\.options\.(catchUpDelay|contentWait|silenceLimit):/.test(line) ||
	/^semantikTrigger\.catchUp: |^semantik\.limit: /.test(line) ||
	(version === '1.1' && line.includes('.rule: '));

/** But Not and Like This, Unlike That are worded anew. The query keeps its start, each of its texts and its window. */
function asToday(request) {
	const [start, rest] = request.query?.split(/ AND (?=NOT|CONTRAST)(.*)/) ?? [];
	if (!rest) return request;
	const parts = rest.match(/"[^"]*"|WINDOW \w+/g).map((part) => `(?=.*${part})`);
	return {
		...request,
		query: expect.stringMatching(`^${start.replace(/[()[\]]/g, '\\$&')}${parts.join('')}`),
	};
}

// The saved base URL is part of what the trigger's state stands for. As its own proxy, the stand-in
// answers for that URL on any port.
beforeEach(() => Object.assign(process.env, { http_proxy: scene.standin.url, no_proxy: '' }));

describe.each(RELEASES)('saved with %s', (release) => {
	const saved = (name) =>
		JSON.parse(fs.readFileSync(path.join(__dirname, release, `${name}.json`)));

	/** No secret is kept in a fixture: each `<name>` becomes a new one. */
	function credential({ parameters: { authentication } }) {
		const secrets = { ...scene.standin.credential, ...scene.standin.clientKeyCredential() };
		const data =
			saved('credentials')[authentication === 'clientKey' ? 'semantikClientKeyApi' : 'semantikApi'];
		return Object.fromEntries(
			Object.entries(data).map(([name, value]) => [
				name,
				value === `<${name}>` ? secrets[name] : value,
			]),
		);
	}

	// 0.1.0 had version 1 alone, and saved its lines as a bare list.
	const forms = Array.isArray(saved('form')) ? { 1: saved('form') } : saved('form');
	test.each(Object.entries(forms))(
		'in version %s every parameter keeps its name, type, default and choices',
		(version, lines) => {
			const now = formLines()[version];
			const then = lines.filter((line) => !mayChange(line, version));
			expect(then.filter((line) => !now.includes(line))).toEqual([]);
			// A second entry of the same name could give it another default. Each resource has its own Operation.
			const nameOf = (line) => /^\S+: /.exec(line)?.[0];
			const names = new Set(then.map(nameOf).filter(Boolean));
			const isNewResource = (line) => line === 'semantik.operation: options = "teach"';
			expect(
				now.filter(
					(line) => names.has(nameOf(line)) && !lines.includes(line) && !isNewResource(line),
				),
			).toEqual([]);
		},
	);

	test.each(saved('actions'))(
		'the node "$node.name" sends and gives the same',
		async ({ node, input, request, output }) => {
			scene.standin.seed('refund', { metadata: { by: 'a' } });
			const run = await startWorkflow(credential(node), chain(START, node), { items: [input] });
			expect(run.data.resultData.error).toBeUndefined();
			expect(scene.standin.log.find(({ body }) => body).body).toMatchObject(asToday(request));
			expect(Object.keys(outputOf(run.data.resultData.runData, node.name)[0])).toEqual(
				expect.arrayContaining(output),
			);
		},
	);

	// Those of earlier releases are in e2e/upgrade.test.js.
	if (fs.existsSync(path.join(__dirname, release, 'failedImport.json'))) {
		test.each(['its context', 'its record'])(
			'a failed import is finished by Retry, from %s',
			async (source) => {
				const { definition, data, files, left } = saved('failedImport');
				const account = credential(definition.nodes[1]);
				for (const [name, text] of source === 'its context' ? [] : Object.entries(files)) {
					const file = path.join(scene.process.journals, name);
					fs.mkdirSync(path.dirname(file), { recursive: true });
					fs.writeFileSync(file, text);
				}
				const workflow = buildWorkflow(definition, account, scene.process.types);
				flags.clear();
				// After a kill there is no context.
				if (source === 'its record') data.executionData.contextData = {};
				const run = await retry(workflow, { data }, account);
				expect([run.status, scene.standin.messages.map(({ text }) => text)]).toEqual([
					'success',
					left,
				]);
			},
		);
	}

	if (fs.existsSync(path.join(__dirname, release, 'examples.json'))) {
		test('examples that were taught, corrected and forgotten give the same labels', async () => {
			const { node, messages, labels, listed } = saved('examples');
			for (const { metadata, ...item } of messages)
				scene.standin.seed(item.text, { namespace: 'examples', items: [item], metadata });
			// A text with a single neighbour leaves Classify unsure, so its best guess is compared.
			const items = Object.keys(labels).map((text) => ({ text }));
			const run = await startWorkflow(credential(node), chain(START, node), { items });
			const output = outputOf(run.data.resultData.runData, node.name);
			expect(Object.fromEntries(output.map(({ text, best_guess }) => [text, best_guess]))).toEqual(
				labels,
			);
			if (!listed) return;
			const parameters = {
				resource: 'example',
				operation: 'getAll',
				examplesNamespace: 'examples',
			};
			const all = await startWorkflow(credential(node), chain(START, { ...node, parameters }));
			expect(outputOf(all.data.resultData.runData, node.name)).toEqual(listed);
		});
	}

	// From 0.2.0 the state is in a journal, and after a clean stop in static data too.
	test.each(saved('trigger').journal ? ['journal', 'static data'] : ['static data'])(
		'a trigger goes on from its %s: it catches up, and runs no seen id again',
		async (source) => {
			const {
				workflowId,
				node,
				staticData,
				journal,
				waiting = [],
				request,
				output,
			} = saved('trigger');
			if (source === 'journal') {
				fs.mkdirSync(scene.process.journals, { recursive: true });
				const text = journal.lines.map((line) => `${line}\n`).join('');
				fs.writeFileSync(path.join(scene.process.journals, journal.name), text);
			}
			const during = scene.standin.publish('refund');
			const trigger = await scene.listen(node.parameters, {
				credential: credential(node),
				ids: { workflow: workflowId, node: node.id },
				typeVersion: node.typeVersion,
				staticData,
				instance: staticData['node:Trigger']?.marker?.instance,
				activation: 'init',
			});
			scene.standin.streams[0].match('msg_seen');
			await scene.clock.skipSlowly(60_000);
			expect(scene.standin.requests('subscribe')[0].body).toEqual(asToday(request));
			expect(trigger.ran).toEqual([...waiting, during]);
			const lacksJournal = journal && source !== 'journal';
			expect(trigger.messages).toEqual(lacksJournal ? [expect.stringMatching(/journal/)] : []);
			expect(Object.keys(trigger.items.at(-1))).toEqual(expect.arrayContaining(output));
		},
	);
});
