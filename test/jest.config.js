const suite = process.env.SEMANTIK_SUITE ?? 'quick';

// Any test file runs in one of the first two suites, unless it is named for one of the others.
const OWN_SUITE = '<rootDir>/e2e/(editor|install|queue)\\.test\\.js';
const FILES = {
	quick: { testMatch: ['<rootDir>/**/*.test.js'], testPathIgnorePatterns: ['<rootDir>/e2e/'] },
	e2e: { testMatch: ['<rootDir>/e2e/**/*.test.js'], testPathIgnorePatterns: [OWN_SUITE] },
	live: { testMatch: ['<rootDir>/contract/**/*.test.js'] },
};

module.exports = {
	...(FILES[suite] ?? { testMatch: [`<rootDir>/e2e/${suite}.test.js`] }),
	// Tests load the compiled package, as n8n does.
	transform: {},
	// One real n8n at a time.
	maxWorkers: suite === 'quick' ? 3 : 1,
	testTimeout: suite === 'quick' ? 30_000 : 900_000,
	verbose: suite !== 'quick',
	// A test that fails half way may leave a server open.
	forceExit: suite !== 'quick',
};
