#include "common/pricing/past.h"

#include <string.h>

#include "common/base/text.h"
#include "common/pricing/sacct_values.h"

void past_free(struct past *past)
{
	free(past->pieces.items);
	id_index_free(&past->last_piece);
	free(past->former_nodes.items);
	names_free(&past->former_names);
	free(past->last_former.items);
	hardware_destroy(past->former_kinds);
	names_free(&past->newly_tracked);
	free(past->tracked_since.items);
	free(past->controller_starts.items);
	*past = (struct past){ 0 };
}

/* Every record of an array's task has its place in the array, but not every one has its job id. */
static uint32_t job_key(const struct entry *run)
{
	if (!run->array_id)
		return (uint32_t)run->job_id;
	uint64_t hash = hash_number((uint64_t)run->array_id << 32, (uint64_t)run->array_task);

	return (uint32_t)(hash >> 34) | UINT32_C(1) << 31;
}

struct earlier_pieces past_earlier_pieces(const struct past *past, const struct entry *run)
{
	for (uint32_t at = id_index_find(&past->last_piece, job_key(run)); at != NOWHERE;
	     at = past->pieces.items[at].previous)
		if (past->pieces.items[at].ended == run->started)
			return past->pieces.items[at].with_it;
	return (struct earlier_pieces){ 0 };
}

void past_add_run(struct past *past, const struct entry *charge)
{
	if (strcmp(charge->names[END_STATE], STATE_NAME_RESIZED) != 0 || !charge->started)
		return;
	struct earlier_pieces earlier = past_earlier_pieces(past, charge);
	struct piece piece = {
		.ended = charge->ended,
		.with_it = { .job_started = earlier.job_started,
			     .seconds = earlier.seconds + charge->elapsed_s,
			     .rate = charge->rate,
			     .nodes = charge->nodes },
		.previous = id_index_find(&past->last_piece, job_key(charge)),
	};

	if (!earlier.job_started)
		piece.with_it.job_started = charge->started;
	id_index_set(&past->last_piece, job_key(charge), (uint32_t)past->pieces.count);
	VEC_PUSH(past->pieces, piece);
}

void past_add_former_node(struct past *past, const char *name, time_t until,
			  const struct node_kind *kind)
{
	uint32_t index = names_add(&past->former_names, name);
	char *unique_name = text_format("%zu", past->former_nodes.count);

	if (!past->former_kinds)
		past->former_kinds = hardware_create();
	hardware_add_node(past->former_kinds, unique_name, kind, NULL);
	if (index == past->last_former.count)
		VEC_PUSH(past->last_former, NOWHERE);
	VEC_PUSH(past->former_nodes,
		 (struct former_node){ .until = until,
				       .kind = hardware_kind_of(past->former_kinds, unique_name),
				       .previous = past->last_former.items[index] });
	past->last_former.items[index] = (uint32_t)past->former_nodes.count - 1;
	free(unique_name);
}

const struct node_kind *past_node(const struct past *past, const struct hardware *today,
				  const char *name, time_t when)
{
	const struct node_kind *kind = hardware_kind_of(today, name);
	uint32_t index = names_find(&past->former_names, name);

	if (index == NOWHERE)
		return kind;
	for (uint32_t at = past->last_former.items[index]; at != NOWHERE;
	     at = past->former_nodes.items[at].previous) {
		if (kind && past->former_nodes.items[at].until < when)
			break;
		kind = past->former_nodes.items[at].kind;
	}
	return kind;
}

bool past_tracks(const struct past *past, const struct hardware *today, const char *tres,
		 time_t when)
{
	uint32_t index = names_find(&past->newly_tracked, tres);

	if (index != NOWHERE && when < past->tracked_since.items[index])
		return false;
	return names_find(&today->tracked, tres) != NOWHERE;
}

bool past_has_restart_in(const struct past *past, time_t from, time_t to)
{
	if (to >= past->whole_until)
		return false;
	VEC_EACH (start, past->controller_starts)
		if (from <= *start && *start <= to)
			return true;
	return false;
}
