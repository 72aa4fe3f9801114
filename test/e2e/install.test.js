const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { MAILS } = require('../support/mails');
const { npmInstall, pack, root, tempDir } = require('../support/n8n/package');
const { run } = require('../support/n8n/programs');
const { useN8n } = require('../support/n8n/scene');
const { action } = require('../support/workflows');

/** The folders of the dependencies, and of theirs. */
const LIBRARIES = Object.entries(require('../../package-lock.json').packages).flatMap(
	([folder, { inBundle }]) => (inBundle ? folder : []),
);
const nameIn = (folder) => folder.split('node_modules/').at(-1);

/** With no npm. Returns the package's folder. */
async function unpack(nodesDir) {
	const cwd = path.join(nodesDir, 'node_modules/n8n-nodes-semantik');
	fs.mkdirSync(cwd, { recursive: true });
	await run('tar', ['-xzf', (await pack(nodesDir)).tarball, '-C', cwd, '--strip-components=1']);
	return cwd;
}

/** The commands of the README's "Without Docker" that come after the build, as they are written. */
async function installAsReadme(nodesDir, env) {
	const readme = fs.readFileSync(path.join(root, 'README.md'), 'utf8');
	const [, commands] = /^npm ci && npm run build\n(.*?)```/ms.exec(readme);
	// npm goes on reading its settings and cache from the true home.
	const npm = {
		npm_config_userconfig: path.join(os.homedir(), '.npmrc'),
		npm_config_cache: path.join(os.homedir(), '.npm'),
	};
	const HOME = path.resolve(nodesDir, '../..');
	await run('sh', ['-ec', commands], { cwd: root, env: { ...npm, ...env, HOME } });
}

/** The steps of the editor's Community Nodes page. It takes another registry only with a licence. */
async function installAsEditor(nodesDir, env) {
	const cwd = await unpack(nodesDir);
	const file = path.join(cwd, 'package.json');
	const manifest = JSON.parse(fs.readFileSync(file));
	for (const kind of ['dev', 'peer', 'optional']) delete manifest[`${kind}Dependencies`];
	fs.writeFileSync(file, JSON.stringify(manifest));
	const flags = [
		'--bin-links=false',
		'--install-strategy=shallow',
		'--ignore-scripts',
		'--no-package-lock',
	];
	await run('npm', ['install', ...flags], { cwd, env });
}

test('the tarball holds what runs, and no more', async () => {
	const dir = tempDir('pack');
	const { files } = await pack(dir);
	fs.rmSync(dir, { recursive: true });
	const runs = (file) =>
		/^dist\/(credentials|nodes|icons)\/.*\.(js|node\.json|svg)$/.test(file) ||
		LIBRARIES.some((folder) => file.startsWith(`${folder}/`));
	expect(files.filter((file) => !runs(file))).toEqual(['LICENSE', 'README.md', 'package.json']);
});

const ROUTES = [
	['the tarball, as the README says', installAsReadme],
	['the tarball, only unpacked', unpack],
	['a git URL', (nodesDir, env) => npmInstall(nodesDir, `git+${pathToFileURL(root)}`, env)],
	["the editor's steps", installAsEditor],
];
const [[, firstInstall]] = ROUTES;
const scene = useN8n(() => ({ install: firstInstall }));

describe.each(ROUTES)('installed from %s', (_, install) => {
	beforeAll(async () => {
		const { n8n } = scene;
		if (install === firstInstall) return;
		await n8n.restart(async () => {
			fs.rmSync(n8n.nodesDir, { recursive: true });
			await install(n8n.nodesDir, n8n.installEnv);
		});
	});

	test('it brings its dependencies, and no n8n-workflow', () => {
		const manifests = fs.readdirSync(scene.n8n.nodesDir, { recursive: true });
		const names = manifests.flatMap(
			(file) => /node_modules\/((?:@[^/]+\/)?[^/]+)\/package\.json$/.exec(file)?.[1] ?? [],
		);
		expect(names.sort()).toEqual([...LIBRARIES.map(nameIn), 'n8n-nodes-semantik'].sort());
	});

	test('Teach reads an HTML mail', async () => {
		const text = MAILS['Gmail, HTML']('my parcel', 'my invoice');
		await scene.run(
			action({
				resource: 'example',
				operation: 'teach',
				text,
				label: 'A',
				examplesNamespace: 'examples',
			}),
		);
		expect(scene.standin.messages.map((message) => message.text)).toContain('my parcel');
	});

	test('Publish, Search and the trigger run', async () => {
		const id = await scene.listen();
		const [{ message_id }] = (
			await scene.run(action({ text: 'refund', options: { waitUntilSearchable: true } }))
		).output;
		expect(
			(await scene.run(action({ operation: 'search', about: 'refund' }))).output,
		).toMatchObject([{ message_id }]);
		expect(await scene.items(id, 1)).toMatchObject([{ message_id }]);
	});
});
