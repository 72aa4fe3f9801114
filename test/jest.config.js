const suite = process.env.SEMANTIK_SUITE ?? 'quick';

const FILES = {
	quick: ['{actions,api,fields,trigger,contract,compat}/*.test.js'],
	live: ['contract/*.test.js'],
	e2e: ['e2e/{delivery,actions,examples,network}.test.js'],
	editor: ['e2e/editor.test.js'],
	install: ['e2e/install.test.js'],
	queue: ['e2e/queue.test.js'],
};

module.exports = {
	testMatch: FILES[suite].map((pattern) => `<rootDir>/${pattern}`),
	// Tests load the compiled package, as n8n does.
	transform: {},
	// One real n8n at a time.
	maxWorkers: suite === 'quick' ? 2 : 1,
	testTimeout: suite === 'quick' ? 30_000 : 900_000,
	verbose: suite !== 'quick',
	// A test that fails half way may leave a server open.
	forceExit: suite !== 'quick',
};
