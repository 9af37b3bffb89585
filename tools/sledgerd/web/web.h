/*
 * The web pages. They come through the site's web server, which has signed the user on.
 *
 * A page gets all its facts by running commands as that user, so it shows nobody more than they do.
 */
#ifndef SLEDGER_WEB_WEB_H
#define SLEDGER_WEB_WEB_H

#include "tools/sledgerd/http.h"

struct reply web_answer(const struct site *site, const struct question *question);

#endif
