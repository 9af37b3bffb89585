/*
 * Ends a batch job's output with its receipt. The work is done by `sledger receipt`, in a process
 * of its own that runs as the job's owner and is killed if it is slow: nothing that goes wrong
 * there can reach slurmstepd.
 */
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <slurm/slurm.h>
#include <slurm/spank.h>

#include "common/base/clock.h"

SPANK_PLUGIN(sledger, 1)

static const double PATIENCE_S = 3;

/* Only the script's own process has its output file. It sends slurmstepd a copy through this. */
static int channel[2] = { -1, -1 };

struct envelope {
	char byte;
	struct iovec content;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message;
};

static struct cmsghdr *address(struct envelope *envelope)
{
	*envelope = (struct envelope){ .content = { &envelope->byte, 1 } };
	envelope->message = (struct msghdr){ .msg_iov = &envelope->content,
					     .msg_iovlen = 1,
					     .msg_control = envelope->control,
					     .msg_controllen = sizeof(envelope->control) };
	return (struct cmsghdr *)envelope->control;
}

static bool is_batch_step(spank_t spank)
{
	uint32_t step = 0;

	return spank_remote(spank) == 1 &&
	       spank_get_item(spank, S_JOB_STEPID, &step) == ESPANK_SUCCESS &&
	       step == SLURM_BATCH_SCRIPT;
}

/* Under contain_spank the later hooks run in a child, whose descriptors slurmstepd never has. */
int slurm_spank_init(spank_t spank, int count, char **arguments)
{
	(void)count;
	(void)arguments;
	if (is_batch_step(spank))
		socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, channel);
	return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int count, char **arguments)
{
	struct envelope envelope;
	struct cmsghdr *header = address(&envelope);
	int output = STDOUT_FILENO;

	(void)spank;
	(void)count;
	(void)arguments;
	header->cmsg_len = CMSG_LEN(sizeof(output));
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(header), &output, sizeof(output));
	if (channel[0] >= 0)
		sendmsg(channel[0], &envelope.message, MSG_NOSIGNAL);
	return ESPANK_SUCCESS;
}

static int receive_output(void)
{
	struct envelope envelope;
	struct cmsghdr *header = address(&envelope);
	int output = -1;

	if (channel[1] >= 0 && recvmsg(channel[1], &envelope.message, MSG_CMSG_CLOEXEC) == 1 &&
	    header->cmsg_type == SCM_RIGHTS)
		memcpy(&output, CMSG_DATA(header), sizeof(output));
	return output;
}

static const char *command_path(int count, char **arguments)
{
	static const char key[] = "command=";

	for (int i = 0; i < count; i++)
		if (!strncmp(arguments[i], key, strlen(key)))
			return arguments[i] + strlen(key);
	return BINDIR "/sledger";
}

static void run_receipt(const char *command, const char *job, int output, uid_t uid, gid_t gid)
{
	int nothing = open("/dev/null", O_RDWR);

	if (dup2(output, STDOUT_FILENO) >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
	    dup2(nothing, STDERR_FILENO) >= 0 && (geteuid() || !setgroups(0, NULL)) &&
	    !setresgid(gid, gid, gid) && !setresuid(uid, uid, uid))
		execl(command, "sledger", "receipt", job, (char *)NULL);
	_exit(1);
}

int slurm_spank_task_exit(spank_t spank, int count, char **arguments)
{
	uint32_t job_id = 0;
	uid_t uid = 0;
	gid_t gid = 0;
	int output = receive_output();
	char job[16];

	if (output < 0 || spank_get_item(spank, S_JOB_ID, &job_id) ||
	    spank_get_item(spank, S_JOB_UID, &uid) || spank_get_item(spank, S_JOB_GID, &gid))
		return ESPANK_SUCCESS;
	snprintf(job, sizeof(job), "%u", job_id);

	double deadline = clock_seconds() + PATIENCE_S;
	pid_t child = fork();

	if (!child)
		run_receipt(command_path(count, arguments), job, output, uid, gid);
	while (child > 0 && !waitpid(child, NULL, WNOHANG)) {
		if (clock_seconds() > deadline) {
			kill(child, SIGKILL);
			break;
		}
		clock_pause(0.005);
	}
	close(output);
	return ESPANK_SUCCESS;
}
