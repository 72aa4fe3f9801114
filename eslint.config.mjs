import fs from 'node:fs';
import path from 'node:path';
import js from '@eslint/js';
import community from '@n8n/eslint-plugin-community-nodes';
import n8nBase from 'eslint-plugin-n8n-nodes-base';
import globals from 'globals';
import typescript from 'typescript-eslint';

const n8nRules = (set, files, rules) => ({
	files,
	plugins: { 'n8n-nodes-base': n8nBase },
	rules: { ...n8nBase.configs[set].rules, ...rules },
});

const except = (rule, file) => ({
	files: [file],
	rules: { [`@n8n/community-nodes/${rule}`]: 'off' },
});

// A folder may import from those after it, and never from one before it or beside it.
const LAYERS = [['actions', 'trigger'], ['roles'], ['fields'], ['host'], ['api']];

const importDirection = LAYERS.flatMap((layer, index) =>
	layer.map((folder) => {
		const barred = LAYERS.slice(0, index + 1)
			.flat()
			.filter((other) => other !== folder);
		const patterns = [
			{
				regex: `^\\.\\.?/(.*/)?((${[...barred, 'credentials'].join('|')})(/|$)|\\w+\\.node$)`,
				message: `Imports point one way: node, ${LAYERS.map((each) => each.join(' or ')).join(', ')}.`,
			},
			...(folder === 'api' ? [{ regex: '^@?n8n', message: 'api/ knows nothing of n8n.' }] : []),
		];
		return {
			files: [`nodes/Semantik/${folder}/**/*.ts`],
			rules: { 'no-restricted-imports': ['error', { patterns }] },
		};
	}),
);

/** The file of this package that `name` stands for in `file`. Nothing for another package. */
const fileOf = (file, name) =>
	['.ts', '/index.ts']
		.map((ending) => path.resolve(file, '..', name + ending))
		.find((each) => name.startsWith('.') && fs.existsSync(each));

const importsByFile = new Map();
function importsOf(file) {
	if (!importsByFile.has(file)) {
		const names = fs.readFileSync(file, 'utf8').matchAll(/ from '(.+)';$/gm);
		importsByFile.set(
			file,
			[...names].flatMap(([, name]) => fileOf(file, name) ?? []),
		);
	}
	return importsByFile.get(file);
}

/** Imports of types count too, since a circle of those is as hard to read. */
const noImportCircle = {
	create: (context) => ({
		ImportDeclaration(node) {
			const reached = new Set([fileOf(context.filename, node.source.value) ?? []].flat());
			for (const file of reached) for (const next of importsOf(file)) reached.add(next);
			if (reached.has(context.filename))
				context.report({
					node,
					message: 'This import leads back here. Move what both files need into a third.',
				});
		},
	}),
};

export default typescript.config(
	{ ignores: ['dist'] },
	{
		files: ['**/*.{js,mjs}'],
		extends: [js.configs.recommended],
		languageOptions: { globals: { ...globals.node, ...globals.jest } },
	},
	{
		files: ['**/*.ts'],
		extends: [js.configs.recommended, typescript.configs.recommended],
		languageOptions: { parserOptions: { projectService: true } },
		rules: {
			// A rejection that nothing handles would land in n8n's main process.
			'@typescript-eslint/no-floating-promises': 'error',
			'@typescript-eslint/no-misused-promises': 'error',
			'@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
		},
	},
	...importDirection,
	{
		files: ['nodes/**/*.ts'],
		plugins: { local: { rules: { 'no-import-circle': noImportCircle } } },
		rules: { 'local/no-import-circle': 'error' },
	},
	{
		files: ['nodes/**/*.ts'],
		ignores: ['nodes/Semantik/saved/*.ts'],
		rules: {
			'no-restricted-properties': [
				'error',
				{ property: 'typeVersion', message: "Only saved/ asks for a node's version." },
			],
		},
	},
	{ files: ['package.json'], languageOptions: { parser: typescript.parser } },
	{ ...community.configs.recommended, files: ['**/*.ts', 'package.json'] },
	// What keeps the package out of n8n Cloud. CONTRIBUTING.md gives the reason for each.
	except('no-runtime-dependencies', 'package.json'),
	except('no-forbidden-lifecycle-scripts', 'package.json'),
	except('no-restricted-imports', 'nodes/Semantik/api/{dispatcher,transport,frames,abort}.ts'),
	except(
		'no-restricted-imports',
		'nodes/Semantik/actions/examples/{mail/{html,history},catalogue/recent}.ts',
	),
	except(
		'no-restricted-imports',
		'nodes/Semantik/{trigger/store/journal,host/{n8nProcess,files,jsonLines,mailbox},actions/publish/record/*}.ts',
	),
	except(
		'no-restricted-globals',
		'nodes/Semantik/{api/{clock,processWide},host/{n8nProcess,files}}.ts',
	),
	except('no-restricted-globals', 'nodes/Semantik/trigger/lifecycle/registry.ts'),
	n8nRules('community', ['package.json']),
	n8nRules('credentials', ['credentials/*.ts'], {
		// This rule is for n8n's own repository. Its twin for community packages stays on.
		'n8n-nodes-base/cred-class-field-documentation-url-miscased': 'off',
	}),
	n8nRules('nodes', ['nodes/**/*.ts'], {
		// These ask for the literal 'main', which n8n's community-node lint forbids.
		'n8n-nodes-base/node-class-description-inputs-wrong-regular-node': 'off',
		'n8n-nodes-base/node-class-description-outputs-wrong': 'off',
	}),
);
