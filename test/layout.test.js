const { spawnSync } = require('node:child_process');
const path = require('node:path');

const root = path.resolve(__dirname, '..');

// ESLint loads its configuration as a module, which jest's sandbox cannot.
const LINT = `
	const { ESLint } = require('eslint');
	const eslint = new ESLint({
		ruleFilter: ({ ruleId }) => /no-restricted-imports$|no-import-circle/.test(ruleId) && ruleId[0] !== '@',
		// This rule needs no types, which take seconds to load.
		overrideConfig: { languageOptions: { parserOptions: { projectService: false } } },
	});
	(async () => {
		const counts = [];
		for (const [file, from] of JSON.parse(process.argv[1])) {
			const filePath = 'nodes/Semantik/' + file;
			const [result] = await eslint.lintText("import '" + from + "';", { filePath });
			counts.push(result.messages.filter(({ ruleId }) => ruleId).length);
		}
		console.log(JSON.stringify(counts));
	})();`;

test('the lint refuses an import that points the wrong way or in a circle, and no other', () => {
	const cases = [
		['api/json.ts', '../host/words', 1],
		['api/json.ts', 'n8n-workflow', 1],
		['host/vector.ts', '../fields/field', 1],
		['fields/conditions.ts', '../actions/loop', 1],
		['actions/publish/form.ts', '../../trigger/form', 1],
		['trigger/form.ts', '../Semantik.node', 1],
		['trigger/reports/words.ts', '../gaps/scan', 1],
		['saved/failedImport.ts', '../actions/publish/ledger', 1],
		['actions/publish/form.ts', '../../fields/field', 0],
		['host/values.ts', '../api/errors', 0],
	];
	const { stdout } = spawnSync(process.execPath, ['-e', LINT, JSON.stringify(cases)], {
		cwd: root,
	});
	expect(JSON.parse(stdout)).toEqual(cases.map(([, , refusals]) => refusals));
});
