// The files of examples/docker and the GitHub workflows, as far as they can be checked with no Docker engine.
const fs = require('node:fs');
const path = require('node:path');
const { SLOW } = require('../support/n8n/editorApi');
const { root, tempDir } = require('../support/n8n/package');
const { cachedProgram, run } = require('../support/n8n/programs');
const { installRelease } = require('../support/n8n/released');
const { useN8n } = require('../support/n8n/scene');
const { delay, until } = require('../support/until');
const { nodesRun } = require('./nodesRun');

const DIR = path.join(root, 'examples/docker');
const SECRETS = { N8N_ENCRYPTION_KEY: 'the-key', POSTGRES_PASSWORD: 'the-password' };
const QUEUE = ['compose.yaml', 'compose.queue.yaml'];

async function services(files, env = {}) {
	const args = [...files.flatMap((file) => ['-f', file]), 'config', '--format', 'json'];
	const options = { cwd: DIR, env: { PATH: process.env.PATH, ...env } };
	return JSON.parse(await run(await cachedProgram('docker-compose'), args, options)).services;
}

test('actionlint finds nothing in the workflows', async () => {
	expect(await run(await cachedProgram('actionlint'), [], { cwd: root })).toBe('');
});

test('Compose builds from the repository, keeps the folder of n8n, and gives it time to stop', async () => {
	expect(await services(['compose.yaml'])).toMatchObject({
		n8n: {
			build: { context: root, dockerfile: 'examples/docker/Dockerfile' },
			stop_grace_period: '1m0s',
			volumes: [{ type: 'volume', target: '/home/node/.n8n' }],
		},
	});
});

test('in queue mode the main stops first and the databases last, the folder is shared, and the secrets must be given', async () => {
	const { n8n, worker, postgres } = await services(QUEUE, SECRETS);
	expect([n8n, worker].map((each) => Object.keys(each.depends_on))).toEqual([
		['worker'],
		['postgres', 'redis'],
	]);
	expect(worker).toMatchObject({
		build: n8n.build,
		environment: n8n.environment,
		volumes: n8n.volumes,
	});
	expect(n8n.environment.DB_POSTGRESDB_PASSWORD).toBe(postgres.environment.POSTGRES_PASSWORD);
	await expect(services(QUEUE)).rejects.toThrow(/put it into \.env/);
});

/** Does what the Dockerfile says, below `image`. Returns its entry point, up to n8n's own. */
async function buildImage(image) {
	const lines = fs.readFileSync(path.join(DIR, 'Dockerfile'), 'utf8').split('\n');
	const after = (start) =>
		lines.flatMap((line) => (line.startsWith(start) ? [line.slice(start.length)] : []));
	const source = path.join(image, after('WORKDIR ')[0]);
	const files = await run('git', ['ls-files', '-co', '--exclude-standard'], { cwd: root });
	for (const file of files.trim().split('\n'))
		fs.cpSync(path.join(root, file), path.join(source, file));
	const env = { ...process.env, npm_config_prefer_offline: 'true' };
	for (const command of after('RUN ')) await run('sh', ['-c', command], { cwd: source, env });
	for (const paths of after('COPY --from=build '))
		fs.cpSync(...paths.split(' ').map((each) => path.join(image, each)), { recursive: true });
	fs.rmSync(source, { recursive: true });
	await run('chmod', ['-R', 'a+rX,a-w', image]);
	const [, , shell, script] = JSON.parse(after('ENTRYPOINT ')[0]);
	return [shell, path.join(image, script)];
}

describe('on a volume that 0.2.0 has used, as a user who is not root', () => {
	const image = tempDir('image');
	let building;
	// Built while n8n starts. The test awaits it, and fails if it did.
	beforeAll(() => void (building = buildImage(image)).catch(() => {}));
	const scene = useN8n(() => ({ install: installRelease('6a6a89d'), unprivileged: true }));
	afterAll(async () => {
		await run('chmod', ['-R', 'u+w', image]);
		fs.rmSync(image, { recursive: true });
	});

	test("the image's steps upgrade the nodes, and a trigger goes on with nothing lost or run twice", async () => {
		const { n8n, standin } = scene;
		const parameters = { onDisconnect: 'reopen', catchUp: true };
		const id = await scene.listen(parameters, { typeVersion: 1.1 });
		const ids = [standin.publish('refund')];
		await scene.ran(id, 1);
		n8n.entryPoint = await building;
		// What n8n 3 does by default, as far as 2.41 has a setting for it.
		const asVersion3 = {
			N8N_UNVERIFIED_PACKAGES_ENABLED: 'false',
			N8N_MIGRATE_FS_STORAGE_PATH: 'true',
			N8N_RUNNERS_TASK_TIMEOUT: '60',
		};
		Object.assign(n8n.env, asVersion3, (await services(['compose.yaml'])).n8n.environment);

		for (let start = 0; start < 2; start++) {
			ids.push(...Array.from({ length: 20 }, () => standin.publish('refund')));
			await n8n.restart(() => ids.push(standin.publish('refund')));
			(await until(() => standin.streams[0], SLOW)).match(ids[0]);
			await scene.ran(id, ids.length);
		}
		await delay(4000);
		expect([(await scene.ran(id, 0)).sort(), await scene.reports(id, 0)]).toEqual([ids, []]);
		const { version } = require('../../package.json');
		expect(standin.log.at(-1).headers['user-agent']).toBe(`n8n-nodes-semantik/${version}`);
		const icon = '/icons/n8n-nodes-semantik/dist/icons/semantik.svg';
		expect((await fetch(n8n.url + icon)).status).toBe(200);
		await nodesRun(n8n.url, n8n.owner);
	});
});
