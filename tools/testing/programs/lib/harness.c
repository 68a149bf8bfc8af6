// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "harness.h"

#define TIME_LIMIT_S	120
#define STATUS_SKIPPED	77

static struct test {
	const char *name;
	void (*run)(void);
} *tests;
static int test_count;
static char **arguments;
static int argument_count;

void test_register(const char *name, void (*run)(void))
{
	tests = CHECK(reallocarray(tests, test_count + 1, sizeof(*tests)));
	tests[test_count++] = (struct test){ name, run };
}

void test_fail(const char *file, int line, const char *format, ...)
{
	int error = errno;
	va_list args;

	printf("# %s:%d: ", file, line);
	errno = error;
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	_exit(EXIT_FAILURE);
}

void test_skip(const char *reason)
{
	printf("# %s\n", reason);
	_exit(STATUS_SKIPPED);
}

const char *test_arg(int index)
{
	if (index >= argument_count)
		FAIL("argument %d is missing", index + 1);
	return arguments[index];
}

void test_shell(const char *format, ...)
{
	char *command;
	va_list args;

	va_start(args, format);
	CHECK(vasprintf(&command, format, args) >= 0);
	va_end(args);
	if (system(command))
		FAIL("failed: %s", command);
	free(command);
}

int64_t test_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static const char *run_test(const struct test *test)
{
	pid_t child = fork();
	int status;

	if (!child) {
		alarm(TIME_LIMIT_S);
		test->run();
		_exit(EXIT_SUCCESS);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(EXIT_FAILURE, "cannot run %s", test->name);
	if (WIFSIGNALED(status))
		printf("# %s\n", strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status) == STATUS_SKIPPED)
		return "skip";
	return status ? "not ok" : "ok";
}

int main(int argc, char **argv)
{
	const char *label = getenv("TEST_LABEL") ?: program_invocation_short_name;
	const char *only = getenv("TEST_ONLY") ?: "";
	int ran = 0;

	arguments = argv + 1;
	argument_count = argc - 1;
	setlinebuf(stdout);
	for (int i = 0; i < test_count; i++) {
		if (!strstr(tests[i].name, only))
			continue;
		printf("%s %s: %s\n", run_test(&tests[i]), label, tests[i].name);
		ran++;
	}
	/* Failed tests were reported one by one; the status is for the run itself. */
	return ran ? EXIT_SUCCESS : EXIT_FAILURE;
}
