const { SemantikApi } = require('../../dist/credentials/SemantikApi.credentials');
const { SemantikClientKeyApi } = require('../../dist/credentials/SemantikClientKeyApi.credentials');
const { Semantik } = require('../../dist/nodes/Semantik/Semantik.node');
const { SemantikTrigger } = require('../../dist/nodes/Semantik/SemantikTrigger.node');

const inVersion = (version) => (field) =>
	field.displayOptions?.show?.['@version']?.includes(version) ?? true;

function lines(path, field, version) {
	if ('value' in field) return [`${path} may be ${field.value}`];
	const inner = `${path}.${field.name}`;
	const own = field.type ? [`${inner}: ${field.type} = ${JSON.stringify(field.default)}`] : [];
	const parts = (field.options ?? field.values ?? []).filter(inVersion(version));
	return [...own, ...parts.flatMap((each) => lines(inner, each, version))];
}

/**
 * For each node version: each name, type, default and choice of the forms. n8n saves no value that
 * equals its default. Credentials have no versions, and stand under each.
 */
function formLines() {
	const nodes = [new Semantik().description, new SemantikTrigger().description];
	const forms = [...nodes, new SemantikApi(), new SemantikClientKeyApi()];
	const linesAt = (version) =>
		forms.flatMap(({ name, properties }) =>
			properties.filter(inVersion(version)).flatMap((field) => lines(name, field, version)),
		);
	return Object.fromEntries(
		nodes[0].version.map((version) => [version, [...new Set(linesAt(version))]]),
	);
}

if (require.main === module) console.log(JSON.stringify(formLines(), null, '\t'));

module.exports = { formLines };
