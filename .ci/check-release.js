// Refuses to release the tag GITHUB_REF_NAME while the package.json in this directory is not ready.
const fs = require('node:fs');

const { version, author, homepage, repository } = JSON.parse(fs.readFileSync('package.json'));
const { GITHUB_REF_NAME: tag, GITHUB_REPOSITORY: slug } = process.env;
const isPlaceholder = (value) => !value || /\.invalid\b/.test(value);

const faults = [
	tag !== `v${version}` && `The tag is ${tag}, and must be v${version}.`,
	isPlaceholder(author?.email) && 'Set author.email in package.json to a real address.',
	isPlaceholder(homepage) && "Set homepage in package.json to this repository's page.",
	repository?.url !== `git+https://github.com/${slug}.git` &&
		`Set repository.url in package.json to git+https://github.com/${slug}.git, which provenance needs.`,
].filter(Boolean);

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
