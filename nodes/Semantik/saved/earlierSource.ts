import type { Target } from '../api/client';
import { digest } from '../api/digest';
import { anyOfTexts } from '../api/semql';
import { lookBackId } from '../trigger/gaps/lookBack';
import type { Access } from '../trigger/service';
import type { Settings } from '../trigger/settings';
import type { TriggerState } from '../trigger/store/state';
import { ANY_LOOK_BACK, EARLIER, type EarlierHead } from './triggerState';

// Formats 1 to 3 kept only digests of the query and of Look Back. What those stand for can be told only by
// comparing them with the form and the credential, so this is done at a start, and not when the state is read.

/** The digests by which those formats may have known what the trigger listens to now. */
function earlierIdsOf({ roles }: Settings, { source, connection, query }: Access): string[] {
	const { target, queries, group = '' } = source;
	// Roles shared one query, and each condition was written as one plain clause.
	const semql = roles
		? anyOfTexts([...new Set(roles.list.flatMap(({ texts }) => texts))].sort())
		: (query?.unworded ?? queries[0]);
	const targets: Target[] = [target, { ...target, namespace: target.namespace.toLowerCase() }];
	// Format 1 had Catch Up in the place of the group.
	return targets.flatMap((each) =>
		[group, true, false].map((last) => digest(connection.account.baseUrl, each, semql, last)),
	);
}

/** Call once the credential has been read. Afterwards the state is as today's release would have left it. */
export function adoptEarlierState(state: TriggerState, settings: Settings, access: Access): void {
	const { earlierId, lookedBack }: EarlierHead = state.head;
	if (earlierId && !state.source(EARLIER) && earlierIdsOf(settings, access).includes(earlierId))
		state.addSource(access.source, EARLIER);
	// They had only this kind of Look Back.
	const { lookBack } = settings;
	if (lookedBack === ANY_LOOK_BACK && lookBack?.runs === 'new' && !lookBack.until)
		state.update({ lookedBack: lookBackId(settings, access.source) });
}
