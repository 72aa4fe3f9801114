import { Problem } from '../../host/problem';
import type { Run } from '../operation';
import { UNSEARCHABLE } from '../publish/searchable';
import { isSameText, type ExampleSet, type Version } from './exampleSet';
import { vote, VOTERS, type Neighbour, type Vote } from './vote';

/** On a page that other messages have filled, fewer examples than this are too few to go by. */
const FEWEST_VOTERS = 5;
const CROWDED =
	'Superseded examples or other sets filled the search, so fewer examples voted than should';

export interface Answer {
	vote?: Vote;
	/** The text is itself an example. */
	isTaught?: boolean;
	/** Why there is no vote, or why it rests on less than usual. */
	reason?: string;
}

const living = (versions: Version[]): Neighbour[] =>
	versions.flatMap(({ text, label, score }) => (label ? { text, label, score } : []));

async function checkHasExamples(set: ExampleSet): Promise<void> {
	if ((await set.labels()).size > 0) return;
	throw new Problem(
		`Examples Namespace "${set.target.namespace}" has no examples in the set "${set.name}"`,
		'Run Teach first, with the same Examples Namespace and Example Set.',
	);
}

/** Has the examples nearest to `text` vote. With `leavesOwnOut`, the example that has this very text does not. */
export async function askExamples(
	{ warn }: Run,
	set: ExampleSet,
	text: string,
	leavesOwnOut = false,
): Promise<Answer> {
	const found = await set.near(text, (versions) => living(versions).length >= VOTERS);
	// A wrong namespace is refused as a bad text is, and an empty one answers as if the text were a stray.
	if (!found?.versions.length) await checkHasExamples(set);
	if (!found) return { reason: UNSEARCHABLE };
	if (set.holdsOtherMessages)
		warn(
			'Examples Namespace also holds ordinary messages. They are ignored, but may crowd the examples out.',
		);

	const neighbours = living(found.versions);
	const own = neighbours.find((each) => isSameText(each.text, text));
	if (own && !leavesOwnOut)
		return { vote: { label: own.label, confidence: 1, nearest: own }, isTaught: true };
	const others = neighbours.filter((each) => each !== own);
	if (!found.isCrowded)
		return others.length > 0 ? { vote: vote(others) } : { reason: 'No example is near this text' };
	warn(`${CROWDED}. Teach this set into a namespace of its own.`);
	return { vote: others.length >= FEWEST_VOTERS ? vote(others) : undefined, reason: CROWDED };
}
