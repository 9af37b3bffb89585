#include "tools/watch/accounts.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "common/base/money.h"
#include "common/base/text.h"
#include "tools/watch/answer.h"

/* Slurm's NO_VAL, which it gives a user whom the host does not know. */
#define NO_UID (UINT32_MAX - 1)

struct listing {
	struct slurm_accounts *accounts;
	struct id_index account_of; /* by association id */
	struct names account_names;
	size_t rows;
};

static void count_row(struct listing *listing, char **fields, size_t count)
{
	listing->rows++;
	for (size_t i = 0; i < count; i++)
		listing->accounts->hash = hash_text(listing->accounts->hash, fields[i]);
}

static int64_t seconds_or_none(const char *text)
{
	int64_t seconds;

	return parse_duration(text, &seconds) ? seconds : 0;
}

enum { QOS_FACTOR, QOS_FLAGS, QOS_WALL, QOS_NAME, QOS_FIELDS };

static void take_qos(char **fields, void *context)
{
	struct listing *listing = context;
	struct slurm_accounts *accounts = listing->accounts;
	struct slurm_qos qos = {
		.never_decays = strstr(fields[QOS_FLAGS], "NoDecay"),
		.rules = { .wall_s = seconds_or_none(fields[QOS_WALL]),
			   .overrides_partition = strstr(fields[QOS_FLAGS], "Partition") ||
						  strstr(fields[QOS_FLAGS], "OverPartQOS"),
			   .denies_on_limit = strstr(fields[QOS_FLAGS], "DenyOnLimit") },
	};

	count_row(listing, fields, QOS_FIELDS);
	if (!money_parse(fields[QOS_FACTOR], &qos.usage_factor))
		qos.usage_factor = MICRO;
	if (names_add(&accounts->qos_names, fields[QOS_NAME]) == accounts->qos.count)
		VEC_PUSH(accounts->qos, qos);
}

/* An account's name may have a bar in it, so it comes last, and its parent comes by number. */
enum {
	ASSOCIATION_ID,
	ASSOCIATION_PARENT_ID,
	ASSOCIATION_USER,
	ASSOCIATION_PARTITION,
	ASSOCIATION_SHARES,
	ASSOCIATION_DEFAULT_QOS,
	ASSOCIATION_WALL,
	ASSOCIATION_QOS,
	ASSOCIATION_ACCOUNT,
	ASSOCIATION_FIELDS
};

static void take_choice(struct slurm_accounts *accounts, uint32_t id, char **fields)
{
	const char *allowed = fields[ASSOCIATION_QOS];
	const char *usual = fields[ASSOCIATION_DEFAULT_QOS];

	if (!*usual)
		usual = *allowed && !strchr(allowed, ',') ? allowed : "normal";
	id_index_set(&accounts->choice_of, id, (uint32_t)accounts->choices.count);
	VEC_PUSH(accounts->choices,
		 (struct qos_choice){ .allowed = text_format(",%s,", allowed),
				      .usual = text_copy(usual),
				      .wall_s = seconds_or_none(fields[ASSOCIATION_WALL]) });
}

/* sacctmgr lists an account before all that is under it. */
static void take_association(char **fields, void *context)
{
	struct listing *listing = context;
	struct tree *tree = listing->accounts->tree;
	struct association association = { .account = fields[ASSOCIATION_ACCOUNT],
					   .user = fields[ASSOCIATION_USER],
					   .partition = fields[ASSOCIATION_PARTITION],
					   .shares = SHARES_OF_PARENT };
	int64_t number;

	if (!parse_count(fields[ASSOCIATION_ID], &number))
		return;
	count_row(listing, fields, ASSOCIATION_FIELDS);
	association.id = (uint32_t)number;
	if (parse_count(fields[ASSOCIATION_SHARES], &number))
		association.shares = (uint32_t)number;
	if (!*association.user) {
		uint32_t parent = NOWHERE;

		if (parse_count(fields[ASSOCIATION_PARENT_ID], &number))
			parent = id_index_find(&listing->account_of, (uint32_t)number);
		if (parent != NOWHERE)
			association.parent_account = listing->account_names.list.items[parent];
		id_index_set(&listing->account_of, association.id,
			     names_add(&listing->account_names, association.account));
		if (!strcmp(association.account, "root"))
			tree_at(tree, ROOT)->id = association.id;
	}
	tree_add(tree, association);
	take_choice(listing->accounts, association.id, fields);
}

enum { PERSON_NAME, PERSON_LEVEL, PERSON_ACCOUNT, PERSON_COORDINATES, PERSON_FIELDS };

static void take_person(char **fields, void *context)
{
	struct listing *listing = context;
	const struct passwd *known = getpwnam(fields[PERSON_NAME]);
	struct person person = { .uid = known ? known->pw_uid : NO_UID,
				 .default_account = fields[PERSON_ACCOUNT] };
	struct text_stream stream;
	FILE *coordinates = text_stream_open(&stream);
	const char *list = fields[PERSON_COORDINATES];

	count_row(listing, fields, PERSON_FIELDS);
	listing->accounts->hash = hash_number(listing->accounts->hash, person.uid);
	if (!strcmp(fields[PERSON_LEVEL], "Operator"))
		person.role = ROLE_OPERATOR;
	else if (!strcmp(fields[PERSON_LEVEL], "Administrator"))
		person.role = ROLE_ADMINISTRATOR;
	for (char account[256]; text_next_item(&list, ",", account, sizeof(account));)
		fprintf(coordinates, "\n%s\n", account);
	char *text = text_stream_close(&stream);

	person.coordinates = text;
	tree_add_person(listing->accounts->tree, fields[PERSON_NAME], person);
	free(text);
}

/* Every Slurm has a QOS, an association and a user, so an empty list is a query that failed. */
static bool list(struct listing *listing, struct question question, struct fault *fault)
{
	question.advice = "is slurmdbd running?";
	question.separator = "|";
	question.context = listing;
	listing->rows = 0;
	if (!slurm_ask(question, fault))
		return false;
	return listing->rows ||
	       FAIL_AS(fault, FAULT_UNAVAILABLE,
		       "sacctmgr show %s lists nothing; see slurmdbd's log", question.command[3]);
}

static bool enforces(const struct slurm_conf *conf, const char *what)
{
	return slurm_mentions(&conf->lines.general, "AccountingStorageEnforce", what) ||
	       slurm_mentions(&conf->lines.general, "AccountingStorageEnforce", "all");
}

/* `quote` goes by these, so they have only what Slurm enforces. */
static void add_rules(struct slurm_accounts *accounts, const struct slurm_conf *conf)
{
	struct tree *tree = accounts->tree;
	bool has_limits = enforces(conf, "limits") || enforces(conf, "safe");
	bool limits_qos = enforces(conf, "qos");

	for (uint32_t i = 0; i < tree_size(tree); i++) {
		const struct qos_choice *choice = slurm_accounts_choice(accounts, i);
		struct user_rules rules = { .association = tree_at(tree, i)->id,
					    .wall_s = has_limits ? choice->wall_s : 0,
					    .qos = choice->usual,
					    .allowed_qos = limits_qos ? choice->allowed : "" };

		if (*tree_at(tree, i)->user)
			tree_add_user_rules(tree, rules);
	}
	for (size_t i = 0; i < accounts->qos.count; i++) {
		struct qos_rules *rules = &accounts->qos.items[i].rules;

		if (!has_limits)
			rules->wall_s = 0;
		tree_add_qos(tree, accounts->qos_names.list.items[i], *rules);
	}
	accounts->hash = hash_number(hash_number(accounts->hash, has_limits), limits_qos);
}

static bool sees_everything(const struct tree *tree, uid_t slurm_user, struct fault *fault)
{
	uid_t uid = geteuid();

	if (!uid || uid == slurm_user)
		return true;
	VEC_EACH (person, tree->people)
		if (person->uid == uid && person->role >= ROLE_OPERATOR)
			return true;
	return FAIL_AS(fault, FAULT_FORBIDDEN,
		       "Slurm may hide jobs and accounts from uid %u; run this as root, as "
		       "SlurmUser, or as a user with AdminLevel=Operator",
		       uid);
}

bool slurm_accounts_read(struct slurm_accounts *accounts, const struct slurm_conf *conf,
			 struct fault *fault)
{
	struct listing listing = { .accounts = accounts };

	accounts->tree = tree_create();
	if (!conf->cluster)
		return FAIL(fault, "there is no slurm.conf to name the cluster; set SLURM_CONF");
	char *of_cluster = text_format("cluster=%s", conf->cluster);
	const char *qos[] = {
		"sacctmgr", "-nP", "show", "qos", "format=usagefactor,flags,maxwall,name", NULL
	};
	const char *associations[] = {
		"sacctmgr",
		"-nP",
		"show",
		"associations",
		of_cluster,
		"format=id,parentid,user,partition,share,defaultqos,maxwall,qos,account",
		NULL
	};
	const char *people[] = { "sacctmgr",  "-nP",
				 "show",      "users",
				 "withcoord", "format=user,adminlevel,defaultaccount,coordinators",
				 NULL };
	const struct question questions[] = {
		{ .command = qos, .fields = QOS_FIELDS, .take_row = take_qos },
		{ .command = associations,
		  .fields = ASSOCIATION_FIELDS,
		  .take_row = take_association },
		{ .command = people, .fields = PERSON_FIELDS, .take_row = take_person },
	};
	bool done = true;

	for (size_t i = 0; done && i < COUNT_OF(questions); i++)
		done = list(&listing, questions[i], fault);
	tree_finish(accounts->tree);
	add_rules(accounts, conf);
	id_index_free(&listing.account_of);
	names_free(&listing.account_names);
	free(of_cluster);
	return done && sees_everything(accounts->tree, conf->user, fault);
}

void slurm_accounts_free(struct slurm_accounts *accounts)
{
	VEC_EACH (choice, accounts->choices) {
		free(choice->allowed);
		free(choice->usual);
	}
	free(accounts->choices.items);
	id_index_free(&accounts->choice_of);
	free(accounts->qos.items);
	names_free(&accounts->qos_names);
	tree_destroy(accounts->tree);
	*accounts = (struct slurm_accounts){ 0 };
}

const struct qos_choice *slurm_accounts_choice(const struct slurm_accounts *accounts,
					       uint32_t position)
{
	static char nothing[] = "";
	static const struct qos_choice none = { .allowed = nothing, .usual = nothing };
	uint32_t index = id_index_find(&accounts->choice_of, tree_at(accounts->tree, position)->id);

	return index == NOWHERE ? &none : &accounts->choices.items[index];
}

bool qos_choice_allows(const struct qos_choice *choice, const char *qos)
{
	size_t length = strlen(qos);

	for (const char *comma = choice->allowed; (comma = strchr(comma, ',')); comma++)
		if (!strncmp(comma + 1, qos, length) && comma[1 + length] == ',')
			return true;
	return false;
}

const struct slurm_qos *slurm_accounts_qos(const struct slurm_accounts *accounts, const char *name)
{
	uint32_t index = names_find(&accounts->qos_names, name);

	return index == NOWHERE ? NULL : &accounts->qos.items[index];
}

void slurm_accounts_add_factors(const struct slurm_accounts *accounts, struct billing *billing)
{
	for (size_t i = 0; i < accounts->qos.count; i++)
		billing_add_qos(billing, accounts->qos_names.list.items[i],
				accounts->qos.items[i].usage_factor);
}
