const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { USER_AGENT } = require('../dist/nodes/Semantik/api/http');
const { version } = require('../package.json');
const { root, tempDir } = require('./support/n8n/package');

const READY = {
	version: '1.2.3',
	author: { email: 'team@example.com' },
	homepage: 'https://github.com/team/nodes',
	repository: { url: 'git+https://github.com/team/nodes.git' },
};

function checkRelease(manifest) {
	const cwd = tempDir('release');
	fs.writeFileSync(path.join(cwd, 'package.json'), JSON.stringify(manifest));
	const env = { GITHUB_REF_NAME: 'v1.2.3', GITHUB_REPOSITORY: 'team/nodes' };
	const script = path.join(root, '.ci/check-release.js');
	const { status, stderr } = spawnSync(process.execPath, [script], { cwd, env });
	fs.rmSync(cwd, { recursive: true });
	return [status, String(stderr)];
}

test('a package whose details are filled in may be released', () => {
	expect(checkRelease(READY)).toEqual([0, '']);
});

test.each([
	[{ author: { email: 'maintainers@n8n-nodes-semantik.invalid' } }, /^Set author\.email/],
	[{ homepage: 'https://n8n-nodes-semantik.invalid' }, /^Set homepage/],
	[{ repository: undefined }, /^Set repository\.url/],
	[{ version: '1.2.4' }, /must be v1\.2\.4/],
])('a release with %j is refused', (change, message) => {
	expect(checkRelease({ ...READY, ...change })).toEqual([1, expect.stringMatching(message)]);
});

test("the package's version is in its requests and its README, and has its fixtures", () => {
	expect(USER_AGENT).toBe(`n8n-nodes-semantik/${version}`);
	expect(fs.readFileSync(path.join(root, 'README.md'), 'utf8')).toContain(`-${version}.tgz`);
	expect(fs.readdirSync(path.join(__dirname, 'compat'))).toContain(version);
});
