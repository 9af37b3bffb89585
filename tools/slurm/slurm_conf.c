#include "tools/slurm/slurm_conf.h"

#include <pwd.h>
#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "tools/slurm/program.h"

/* Each is "name" or "name(address)". */
static char *controllers_of(const slurm_line *general)
{
	static const char *const old_keys[][2] = { { "ControlAddr", "ControlMachine" },
						   { "BackupAddr", "BackupController" } };
	struct text_stream stream;
	FILE *list = text_stream_open(&stream);

	VEC_EACH (setting, *general) {
		const char *address = strchr(setting->value, '(');

		if (!strcasecmp(setting->key, "SlurmctldHost"))
			fprintf(list, "%.*s,",
				(int)strcspn(address ? address + 1 : setting->value, ")"),
				address ? address + 1 : setting->value);
	}
	for (size_t i = 0; i < COUNT_OF(old_keys) && !slurm_value(general, "SlurmctldHost"); i++) {
		const char *host =
			slurm_value(general, old_keys[i][!slurm_value(general, old_keys[i][0])]);

		fprintf(list, "%s,", host ? host : "");
	}
	return text_stream_close(&stream);
}

static char *munge_socket_of(const char *options)
{
	const char *path = options ? strstr(options, "socket=") : NULL;

	if (path)
		path += strlen("socket=");
	else if (options && *options == '/')
		path = options;
	return path ? strndup(path, strcspn(path, ",")) : NULL;
}

/* scontrol gives "name(uid)". */
static void find_user(struct slurm_conf *conf, const char *name)
{
	struct passwd record;
	struct passwd *found = NULL;
	char room[16384];

	if (name && strchr(name, '('))
		conf->user = (uid_t)strtoul(strchr(name, '(') + 1, NULL, 10);
	else if (name && !getpwnam_r(name, &record, room, sizeof(room), &found) && found)
		conf->user = found->pw_uid;
	conf->knows_user = !name || strchr(name, '(') || found;
}

static void take_settings(struct slurm_conf *conf)
{
	const slurm_line *general = &conf->lines.general;
	const char *cluster = slurm_value(general, "ClusterName");

	conf->cluster = cluster ? text_lower(text_copy(cluster)) : NULL;
	conf->controllers = controllers_of(general);
	conf->state_folder = slurm_value(general, "StateSaveLocation");
	conf->munge_socket = munge_socket_of(slurm_value(general, "AuthInfo"));
	conf->facts = slurm_facts(&conf->lines);
	find_user(conf, slurm_value(general, "SlurmUser"));
}

bool slurm_conf_read(const char *path, struct slurm_conf *conf, struct fault *fault)
{
	struct input *input = input_open(path, fault);
	bool done = input && slurm_lines_read(&conf->lines, input, path, fault);

	input_close(input);
	take_settings(conf);
	return done;
}

bool slurm_conf_ask(struct slurm_conf *conf, struct fault *fault)
{
	struct program scontrol;

	if (!program_start(&scontrol, (const char *[]){ "scontrol", "show", "config", NULL }, true,
			   fault))
		return false;
	bool done =
		program_end(&scontrol, slurm_lines_read(&conf->lines, scontrol.output, "", fault),
			    "can it reach slurmctld?", fault);

	take_settings(conf);
	return done;
}

enum mode slurm_conf_mode(const struct slurm_conf *conf)
{
	if (conf->facts.sets_priorities)
		return MODE_ENFORCE;
	if (slurm_mentions(&conf->lines.general, "JobCompType", "sledger"))
		return MODE_CHARGE;
	return MODE_WATCH;
}

void slurm_conf_free(struct slurm_conf *conf)
{
	free(conf->cluster);
	free(conf->munge_socket);
	free(conf->controllers);
	slurm_lines_free(&conf->lines);
}
