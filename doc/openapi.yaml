openapi: 3.1.0
info:
  title: sledgerd
  version: '1'
  description: Parameters are the long options and the operands of sledger(1). A switch in a query takes an empty value. Amounts are exact to six places, and times
    are seconds since 1970. Dates are in the ledger's time zone, which the header Sledger-Zone describes. Replies may gain keys, and any may have notes, a list of sentences for people. sledgerd(8) has the rights and the limits on size and rate.
servers:
- url: http://controller:6821
security:
- munge: []
paths:
  /v1/balance:
    get:
      summary: 'Show allocations: granted, used, paid and available'
      parameters:
      - {name: account, in: query, description: this account and those under it, schema: {type: string}}
      - {name: default, in: query, description: your default account, schema: {type: string}}
      - {name: users, in: query, description: 'add a row for each user, or for the one named after it', schema: {type: string}}
      - {name: period, in: query, description: 'such as 2026Q4, 2026-12 or 2026; the current one otherwise', schema: {type: string}}
      - {name: at, in: query, description: as at the end of this day, schema: {type: string}}
      - {name: cluster, in: query, description: only what ran on this cluster, schema: {type: string}}
      - {name: unit, in: query, description: 'this unit, instead of SU', schema: {type: string}}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Balance'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/usage:
    get:
      summary: 'Add up use and its cost by account, user, partition, item or date'
      parameters:
      - {name: account, in: query, description: these accounts and those under them, schema: {type: string}}
      - {name: user, in: query, description: these users, schema: {type: string}}
      - {name: start, in: query, description: 'from this day, such as 2026-10-01', schema: {type: string}}
      - {name: end, in: query, description: until just before this day, schema: {type: string}}
      - {name: period, in: query, description: 'such as 2026Q4, 2026-12, 2026 or FY2027', schema: {type: string}}
      - {name: by, in: query, description: 'a row for each, such as account,month', schema: {type: string}}
      - {name: top, in: query, description: 'only so many rows, the largest first', schema: {type: string}}
      - {name: unit, in: query, description: only this unit, schema: {type: string}}
      - {name: cluster, in: query, description: only what ran on this cluster, schema: {type: string}}
      - {name: html, in: query, description: add the curves that the command plots, schema: {type: string}}
      - {name: partition, in: query, description: these partitions, schema: {type: string}}
      - {name: qos, in: query, description: these QOS, schema: {type: string}}
      - {name: hours, in: query, description: 'also show plain core-, GPU- and node-hours', schema: {type: string}}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Usage'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/statement:
    get:
      summary: 'List charges, grants, refunds and other entries'
      parameters:
      - {name: account, in: query, description: this account and those under it, schema: {type: string}}
      - {name: user, in: query, description: this user, schema: {type: string}}
      - {name: job, in: query, description: 'this job, array or task', schema: {type: string}}
      - {name: start, in: query, description: 'from this time, such as 2026-10-01', schema: {type: string}}
      - {name: end, in: query, description: until just before this time, schema: {type: string}}
      - {name: period, in: query, description: 'what counts in a month such as 2026-11, or another period', schema: {type: string}}
      - {name: summary, in: query, description: only the summary, schema: {type: string}}
      - {name: limit, in: query, description: the latest so many; 0 for all, schema: {type: string}}
      - {name: cluster, in: query, description: only what ran on this cluster, schema: {type: string}}
      - {name: page, in: query, description: 'empty for the first page of all entries, and then each reply''s next', schema: {type: string}}
      - {name: kind, in: query, description: 'these kinds, such as grant,amend,cap or tariff,price', schema: {type: string}}
      - {name: author, in: query, description: what this person entered, schema: {type: string}}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Statement'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/share:
    get:
      summary: Show the fair-share wallets
      parameters:
      - {name: account, in: query, description: this account and all under it, schema: {type: string}}
      - {name: user, in: query, description: 'this user, and the accounts above', schema: {type: string}}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Share'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/quote:
    get:
      summary: 'Show the most that a job can cost, and what sets its price'
      parameters:
      - {name: partition, in: query, description: 'the partition, or several between commas', schema: {type: string}}
      - {name: time, in: query, description: the time limit, schema: {type: string}}
      - {name: nodes, in: query, description: 'nodes, or a range of them', schema: {type: string}}
      - {name: ntasks, in: query, description: tasks, schema: {type: string}}
      - {name: ntasks-per-node, in: query, description: tasks on each node, schema: {type: string}}
      - {name: ntasks-per-socket, in: query, description: the most tasks on a socket, schema: {type: string}}
      - {name: ntasks-per-core, in: query, description: the most tasks on a core, schema: {type: string}}
      - {name: ntasks-per-gpu, in: query, description: tasks for each GPU, schema: {type: string}}
      - {name: cpus-per-task, in: query, description: CPUs for each task, schema: {type: string}}
      - {name: cpus-per-gpu, in: query, description: CPUs for each GPU, schema: {type: string}}
      - {name: mincpus, in: query, description: the fewest CPUs on each node, schema: {type: string}}
      - {name: sockets-per-node, in: query, description: the fewest sockets, schema: {type: string}}
      - {name: cores-per-socket, in: query, description: the fewest cores on a socket, schema: {type: string}}
      - {name: threads-per-core, in: query, description: 'with 1, each CPU takes a whole core', schema: {type: string}}
      - {name: extra-node-info, in: query, description: those three together, schema: {type: string}}
      - {name: hint, in: query, description: such as nomultithread, schema: {type: string}}
      - {name: mem, in: query, description: memory on each node, schema: {type: string}}
      - {name: mem-per-cpu, in: query, description: memory for each CPU, schema: {type: string}}
      - {name: mem-per-gpu, in: query, description: memory for each GPU, schema: {type: string}}
      - {name: gpus, in: query, description: '[TYPE:]COUNT     GPUs in all', schema: {type: string}}
      - {name: gpus-per-node, in: query, description: GPUs on each node, schema: {type: string}}
      - {name: gpus-per-socket, in: query, description: GPUs on each socket, schema: {type: string}}
      - {name: gpus-per-task, in: query, description: GPUs for each task, schema: {type: string}}
      - {name: gres, in: query, description: 'GPUs, shards and the like on each node', schema: {type: string}}
      - {name: gres-flags, in: query, description: such as enforce-binding, schema: {type: string}}
      - {name: tres-per-task, in: query, description: 'CPUs, GPUs and the like for each task', schema: {type: string}}
      - {name: licenses, in: query, description: licences, schema: {type: string}}
      - {name: exclusive, in: query, description: 'whole nodes, unless it has one of those values', schema: {type: string}}
      - {name: overcommit, in: query, description: one task's CPUs on each node, schema: {type: string}}
      - {name: core-spec, in: query, description: specialised cores, schema: {type: string}}
      - {name: thread-spec, in: query, description: specialised threads, schema: {type: string}}
      - {name: distribution, in: query, description: how tasks go over nodes and sockets, schema: {type: string}}
      - {name: spread-job, in: query, description: as many nodes as there are tasks, schema: {type: string}}
      - {name: use-min-nodes, in: query, description: the low end of a range of nodes, schema: {type: string}}
      - {name: constraint, in: query, description: nodes that have these, schema: {type: string}}
      - {name: prefer, in: query, description: 'or these, if they are free', schema: {type: string}}
      - {name: nodelist, in: query, description: nodes that it must have, schema: {type: string}}
      - {name: exclude, in: query, description: nodes that it must not have, schema: {type: string}}
      - {name: reservation, in: query, description: 'a reservation, which may set the partition', schema: {type: string}}
      - {name: account, in: query, description: 'the account, which sets the default QOS', schema: {type: string}}
      - {name: qos, in: query, description: 'the QOS, or several between commas', schema: {type: string}}
      - {name: array, in: query, description: an array's tasks, schema: {type: string}}
      - {name: begin, in: query, description: 'its earliest start, for tariffs that have dates', schema: {type: string}}
      - {name: nodefile, in: query, description: 'the same, from a file', schema: {type: string}}
      - {name: time-min, in: query, description: the least time limit that will do, schema: {type: string}}
      - {name: uid, in: query, description: 'for an operator: the user who would submit it', schema: {type: string}}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Quote'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/explain:
    get:
      summary: 'Say why a job waits, and what its owner can do'
      parameters:
      - {name: job, in: query, description: 'such as 123 or 123_4; without it, the caller''s waiting jobs are listed', schema: {type: string}}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Explanation'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/receipt:
    get:
      summary: 'Show what a job''s run has cost, and what its account has left'
      parameters:
      - {name: job, in: query, description: such as 123 or 123_4, schema: {type: string}, required: true}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/metrics:
    get:
      summary: 'Print balances, wallets and health for Prometheus'
      parameters: []
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Metrics'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/clusters:
    get:
      summary: 'List the other clusters of a shared budget, and when each was last heard from'
      parameters: []
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Clusters'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/grant:
    post:
      summary: Add to an account's allocation
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                account: {type: [string, number]}
                su: {type: [string, number]}
                period: {type: [string, number], description: such as 2026Q4 or 2026-12; the current one otherwise}
                from: {type: [string, number], description: its first day; today otherwise}
                until: {type: [string, number], description: 'its last day, or "none"'}
                every: {type: [string, number], description: 'the amount again each month, quarter, half or year'}
                carry: {type: [string, number], description: each stays valid for so many more of those}
                ahead: {type: [string, number], description: each is valid so many of those early}
                unit: {type: [string, number], description: 'the unit, if it is not SU'}
                file: {type: [string, number], description: 'many grants, from a spreadsheet''s CSV'}
                encoding: {type: [string, number], description: 'the file''s, if it is not UTF-8; such as windows-1252'}
                ignore-columns: {type: [string, number], description: 'the file''s columns to leave out, by heading or number'}
                again: {type: boolean, description: 'even a row that has been granted, or a key that was revoked'}
                amend: {type: boolean, description: a grant whose key is known gets this amount and these dates}
                reason: {type: [string, number], description: 'why, for the journal'}
                key: {type: [string, number], description: 'a name for this change, so that a repeat of it does nothing'}
                dry-run: {type: boolean, description: 'change nothing, and show the balances before and after'}
                force: {type: boolean, description: accept an account that slurmctld has not seen yet}
                file-text: {type: string, description: 'the CSV, for which file gives only a name'}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Change'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/amend:
    post:
      summary: Change a grant's amount or dates
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [id]
              properties:
                id: {type: [string, number]}
                amount: {type: [string, number], description: its whole new amount}
                from: {type: [string, number], description: its new first day}
                until: {type: [string, number], description: 'its new last day, or "none"'}
                reason: {type: [string, number], description: 'why, for the journal'}
                key: {type: [string, number], description: 'a name for this change, so that a repeat of it does nothing'}
                dry-run: {type: boolean, description: 'change nothing, and show the balances before and after'}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Change'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/revoke:
    post:
      summary: 'Take back a grant, refund, adjustment or item, or a batch of them'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [id]
              properties:
                id: {type: [string, number]}
                reason: {type: [string, number], description: 'why, for the journal'}
                key: {type: [string, number], description: 'a name for this change, so that a repeat of it does nothing'}
                dry-run: {type: boolean, description: 'change nothing, and show the balances before and after'}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Change'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/cap:
    post:
      summary: Limit a member's part of an account's allocation
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [account]
              properties:
                account: {type: [string, number]}
                user: {type: [string, number]}
                cap: {type: [string, number]}
                all: {type: [string, number], description: for each member who has none of their own; name no user}
                unit: {type: [string, number], description: 'the unit, if it is not SU'}
                reason: {type: [string, number], description: 'why, for the journal'}
                key: {type: [string, number], description: 'a name for this change, so that a repeat of it does nothing'}
                dry-run: {type: boolean, description: 'change nothing, and show the balances before and after'}
                force: {type: boolean, description: accept an account that slurmctld has not seen yet}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Change'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/transfer:
    post:
      summary: Move available allocation from one account to another
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [from, to, su]
              properties:
                from: {type: [string, number]}
                to: {type: [string, number]}
                su: {type: [string, number]}
                period: {type: [string, number], description: such as 2026Q4 or 2026-12; the current one otherwise}
                unit: {type: [string, number], description: 'the unit, if it is not SU'}
                reason: {type: [string, number], description: 'why, for the journal'}
                key: {type: [string, number], description: 'a name for this change, so that a repeat of it does nothing'}
                dry-run: {type: boolean, description: 'change nothing, and show the balances before and after'}
                force: {type: boolean, description: accept an account that slurmctld has not seen yet}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Change'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/refund:
    post:
      summary: 'Give back jobs'' charges, to their allocations and wallets'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                job: {type: [string, number], description: 'a job, or several between commas'}
                percent: {type: [string, number], description: so much of each run in all; 100 otherwise}
                start: {type: [string, number], description: 'when the outage began; with jobs, only the run that started then'}
                end: {type: [string, number], description: when the outage ended}
                nodes: {type: [string, number], description: 'only runs on any of these nodes, such as nid[1-8]'}
                state: {type: [string, number], description: 'only runs that ended so, such as NODE_FAIL,FAILED'}
                cluster: {type: [string, number], description: the jobs ran on that cluster of a shared budget}
                reason: {type: [string, number], description: 'why, for the journal'}
                key: {type: [string, number], description: 'a name for this change, so that a repeat of it does nothing'}
                dry-run: {type: boolean, description: 'change nothing, and show the balances before and after'}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Change'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/adjust:
    post:
      summary: 'Credit an account''s use, or with a negative amount debit it'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [account, su]
              properties:
                account: {type: [string, number]}
                su: {type: [string, number]}
                user: {type: [string, number], description: whose use in the account}
                period: {type: [string, number], description: such as 2026Q4 or 2026-12; the current one otherwise}
                unit: {type: [string, number], description: 'the unit, if it is not SU'}
                reason: {type: [string, number], description: 'why, for the journal'}
                key: {type: [string, number], description: 'a name for this change, so that a repeat of it does nothing'}
                dry-run: {type: boolean, description: 'change nothing, and show the balances before and after'}
                force: {type: boolean, description: accept an account that slurmctld has not seen yet}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Change'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/charge:
    post:
      summary: 'Charge an account for storage, a licence or another item'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                account: {type: [string, number]}
                quantity: {type: [string, number]}
                item: {type: [string, number], description: 'as in an [item NAME] section'}
                from: {type: [string, number], description: its first day; today otherwise}
                until: {type: [string, number], description: its last day; the first otherwise}
                period: {type: [string, number], description: 'all the days of one, such as 2026-11'}
                user: {type: [string, number], description: whose use in the account}
                file: {type: [string, number], description: 'many charges, from a spreadsheet''s CSV'}
                encoding: {type: [string, number], description: 'the file''s, if it is not UTF-8; such as windows-1252'}
                ignore-columns: {type: [string, number], description: 'the file''s columns to leave out, by heading or number'}
                again: {type: boolean, description: 'even if those rows were charged, or that key revoked'}
                reason: {type: [string, number], description: 'why, for the journal'}
                key: {type: [string, number], description: 'a name for this change, so that a repeat of it does nothing'}
                dry-run: {type: boolean, description: 'change nothing, and show the balances before and after'}
                force: {type: boolean, description: accept an account that slurmctld has not seen yet}
                file-text: {type: string, description: 'the CSV, for which file gives only a name'}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Change'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/set:
    post:
      summary: 'Set an allocation, a price, a ladder, a wallet''s value or recovery, or the time zone'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [account]
              properties:
                account: {type: [string, number]}
                allocation: {type: [string, number], description: 'the account''s allocation in the period, or "none"'}
                price: {type: [string, number], description: 'of its use and that under it, such as "0.05 EUR", or "none"'}
                from: {type: [string, number], description: the price's first day; today otherwise}
                warn-at: {type: [string, number], description: 'when the account is warned, such as 75%,90%'}
                demote-at: {type: [string, number], description: when its jobs go behind all others}
                stop-at: {type: [string, number], description: 'past which its jobs wait, or are refused'}
                value: {type: [string, number], description: 'the wallet''s value before payments, up to its cap'}
                recovery: {type: [string, number], description: 'the wallet''s recovery per hour, or "default"'}
                user: {type: [string, number], description: this user's wallet in the account}
                partition: {type: [string, number], description: where the user's association is for one partition}
                period: {type: [string, number], description: such as 2026Q4 or 2026-12; the current one otherwise}
                unit: {type: [string, number], description: 'the unit, if it is not SU'}
                reason: {type: [string, number], description: 'why, for the journal'}
                key: {type: [string, number], description: 'a name for this change, so that a repeat of it does nothing'}
                dry-run: {type: boolean, description: 'change nothing, and show the balances before and after'}
                force: {type: boolean, description: accept an account that slurmctld has not seen yet}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Change'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/close:
    post:
      summary: 'Fix the figures of a month, such as 2026-11, and of all before it'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [month]
              properties:
                month: {type: [string, number]}
                reason: {type: [string, number], description: 'why, for the journal'}
                key: {type: [string, number], description: 'a name for this change, so that a repeat of it does nothing'}
                dry-run: {type: boolean, description: 'change nothing, and show the balances before and after'}
      responses:
        '200':
          description: The result.
          content: {application/json: {schema: {$ref: '#/components/schemas/Change'}}}
        default: {$ref: '#/components/responses/Refusal'}
components:
  securitySchemes:
    munge: {type: http, scheme: Munge, description: 'A munge credential that is good for one request. Its payload is the path and query and, for a POST, a space and
        the SHA-256 of the body in hexadecimal.'}
  responses:
    Refusal:
      description: 400 for a bad request, 401 for a bad credential, 403 for a lack of rights, 404 for an unknown path, account, user or job, 405 for a wrong method, 409 for what the ledger rules out, 413 for
        a body that is too long, 429 for too many requests, and 503 if it may work later.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
  schemas:
    Error:
      type: object
      required: [error, code, field]
      properties:
        error: {type: string}
        code: {enum: [invalid, unknown, conflict, forbidden, unavailable]}
        field: {type: [string, 'null'], description: the parameter at fault}
    Grant:
      type: object
      required: [amount, from, until, left]
      properties:
        id: {type: [integer, 'null']}
        amount: {type: number}
        from: {type: string}
        until: {type: [string, 'null'], description: null if it has no end}
        left: {type: number}
        will_lapse: {type: [number, 'null']}
        carried: {type: [boolean, 'null']}
    Limit:
      type: [object, 'null']
      description: The limit that binds, or null if nothing stops jobs. One that the caller may not see has only the kind above.
      required: [kind]
      properties:
        kind: {enum: [grant, ladder, cap, no_grant, lease, unknown, above]}
        account: {type: string}
        user: {type: [string, 'null']}
        unit: {type: string}
        until: {type: [string, 'null']}
    Tightest:
      type: object
      description: Where nothing stops jobs, the account or cap from here up that has the least available.
      required: [account, available, when_used_up]
      properties:
        account: {type: string}
        user: {type: [string, 'null']}
        available: {type: number}
        when_used_up: {enum: [stop, demote, nothing]}
    Member:
      type: object
      required: [user, used, held, waiting]
      properties:
        user: {type: string}
        used: {type: number}
        held: {type: number}
        waiting: {type: number}
        cap: {type: [number, 'null']}
        available: {type: [number, 'null']}
        spendable: {type: [number, 'null'], description: 'the most that a new job may cost; null if nothing stops it, or if the limit is hidden'}
        spendable_text: {type: [string, 'null']}
        limited_by: {$ref: '#/components/schemas/Limit'}
        tightest: {$ref: '#/components/schemas/Tightest'}
    Account:
      type: object
      required: [account, unit, used, held, waiting, carried, exhausted]
      properties:
        account: {type: string}
        parent: {type: [string, 'null']}
        unit: {type: string}
        allocation: {type: [number, 'null']}
        used: {type: number}
        held: {type: number}
        waiting: {type: number}
        available: {type: [number, 'null']}
        carried: {type: number}
        exhausted: {type: boolean}
        step: {type: [string, 'null']}
        runs_out: {type: [integer, 'null']}
        will_lapse: {type: [number, 'null']}
        users: {type: array, items: {$ref: '#/components/schemas/Member'}}
        grants: {type: array, items: {$ref: '#/components/schemas/Grant'}}
        later_grants: {type: array, items: {$ref: '#/components/schemas/Grant'}}
        spendable: {type: [number, 'null'], description: 'the most that a new job may cost; null if nothing stops it, or if the limit is hidden'}
        spendable_text: {type: [string, 'null']}
        limited_by: {$ref: '#/components/schemas/Limit'}
        tightest: {$ref: '#/components/schemas/Tightest'}
        when_used_up: {enum: [stop, demote, nothing]}
        lapses_on: {type: [string, 'null'], description: the last day of the first grant that will leave something}
        other_units: {type: array, items: {type: object}, description: 'the same figures in each other unit, unless one was asked for'}
    Balance:
      type: object
      required: [period, at, live]
      properties:
        period: {type: string}
        at: {type: string}
        live: {type: boolean}
        accounts: {type: array, items: {$ref: '#/components/schemas/Account'}}
        mode: {enum: [enforce, charge, watch]}
        enforced: {type: boolean, description: false where sledger only keeps the books}
    UsageRow:
      type: object
      required: [su, runs, unit]
      properties:
        account: {type: [string, 'null']}
        user: {type: [string, 'null']}
        partition: {type: [string, 'null']}
        qos: {type: [string, 'null']}
        cluster: {type: [string, 'null']}
        month: {type: [string, 'null']}
        week: {type: [string, 'null']}
        day: {type: [string, 'null']}
        su: {type: number}
        runs: {type: integer}
        unit: {type: string}
        cost: {type: [number, 'null']}
        currency: {type: [string, 'null']}
        item: {type: [string, 'null']}
        reservation: {type: [string, 'null']}
        quarter: {type: [string, 'null']}
        year: {type: [string, 'null']}
        core_hours: {type: number}
        gpu_hours: {type: number}
        node_hours: {type: number}
    Usage:
      type: object
      required: [until, total, live]
      properties:
        from: {type: [string, 'null']}
        until: {type: string}
        total: {type: number}
        live: {type: boolean}
        rows: {type: array, items: {$ref: '#/components/schemas/UsageRow'}}
        totals: {type: array, items: {$ref: '#/components/schemas/UsageRow'}}
    Entry:
      type: object
      required: [id, time, kind, unit]
      properties:
        id: {type: integer}
        global_id: {type: [string, 'null']}
        batch: {type: [string, 'null']}
        time: {type: integer}
        kind: {type: string}
        job: {type: [string, 'null']}
        account: {type: [string, 'null']}
        user: {type: [string, 'null']}
        su: {type: [number, 'null']}
        change: {type: [number, 'null']}
        unit: {type: string}
        paid: {type: [number, 'null']}
        returned: {type: [number, 'null']}
        author: {type: [string, 'null']}
        reason: {type: [string, 'null']}
        from: {type: [string, 'null']}
        until: {type: [string, 'null']}
        amends: {type: integer, description: the grant's id}
        amount: {type: number, description: of the amended grant}
        revokes: {type: integer}
        item: {type: [string, 'null']}
        quantity: {type: number}
        rate: {type: number}
        reservation: {type: string}
        sets: {type: string}
        price: {type: [number, 'null']}
        currency: {type: [string, 'null']}
    Summary:
      type: object
      required: [account, unit, from, until, opening, lapsed, carried, overdraft_lapsed, grants, charges, running, refunds, adjustments, uncovered, closing]
      properties:
        account: {type: string}
        unit: {type: string}
        from: {type: string}
        until: {type: string}
        opening: {type: number}
        lapsed: {type: number}
        carried: {type: number}
        overdraft_lapsed: {type: number}
        grants: {type: number}
        charges: {type: number}
        running: {type: number}
        refunds: {type: number}
        adjustments: {type: number}
        uncovered: {type: number}
        closing: {type: number}
        items: {type: number}
        lines: {type: array, description: the same for people, items: {type: object, required: [label, amount]}}
    Statement:
      type: object
      required: [live]
      properties:
        truncated: {type: [boolean, 'null']}
        next: {type: [string, 'null']}
        live: {type: boolean}
        entries: {type: array, items: {$ref: '#/components/schemas/Entry'}}
        summaries: {type: array, items: {$ref: '#/components/schemas/Summary'}}
    Wallet:
      type: object
      required: [account, value, settled, paid, cap, recovery_per_hour, factor]
      properties:
        account: {type: string}
        user: {type: [string, 'null']}
        value: {type: number}
        settled: {type: number}
        paid: {type: number}
        cap: {type: number}
        recovery_per_hour: {type: number}
        factor: {type: number}
    Share:
      type: object
      required: [live]
      properties:
        live: {type: boolean}
        wallets: {type: array, items: {$ref: '#/components/schemas/Wallet'}}
    Quote:
      type: object
      required: [su, su_per_hour, unit, set_by, time_s]
      properties:
        su: {type: number}
        su_per_hour: {type: number}
        unit: {type: string}
        set_by: {type: string}
        time_s: {type: integer}
        partition: {type: [string, 'null']}
    Explanation:
      type: object
      anyOf: [{required: [job, job_id, state, account]}, {required: [jobs]}]
      properties:
        job: {type: string}
        job_id: {type: integer}
        state: {type: string}
        account: {type: string}
        reason: {type: [string, 'null']}
        reason_kind: {type: [string, 'null']}
        advice: {type: [string, 'null']}
        place: {type: [integer, 'null']}
        expected_start: {type: [integer, 'null']}
        paid: {type: number}
        factor: {type: [number, 'null']}
        price: {type: number, description: the most that it can cost}
        remedy: {type: string}
        command: {type: [string, 'null'], description: 'can be run as it stands; advice is the remedy and this'}
        limit_cut_from_s: {type: integer, description: its time limit before its allocation cut that}
        causes:
          description: What lowers its priority, largest first.
          type: array
          items:
            type: object
            required: [kind, hours, text]
            properties:
              kind: {enum: [running, queue, past_use, excess, above]}
              hours: {type: number}
              text: {type: string}
        jobs: {type: array, items: {$ref: '#/components/schemas/Explanation'}}
        spendable: {type: [number, 'null'], description: 'the most that a new job may cost; null if nothing stops it, or if the limit is hidden'}
        spendable_text: {type: [string, 'null']}
        limited_by: {$ref: '#/components/schemas/Limit'}
    Receipt:
      type: object
      required: [su]
      properties:
        su: {type: number}
        spendable: {type: [number, 'null']}
        spendable_text: {type: [string, 'null']}
        limit_cut_from_s: {type: integer}
        enforced: {type: boolean}
    Metrics:
      type: object
      required: [controller_up, unsaved_charges, live]
      properties:
        controller_up: {type: integer}
        unsaved_charges: {type: integer}
        live: {type: boolean}
    Clusters:
      type: object
      required: [cluster, shared, clusters]
      properties:
        cluster: {type: [string, 'null'], description: this one}
        shared: {type: boolean}
        exchanged_at: {type: [integer, 'null']}
        clusters:
          description: The others. Where a budget is shared, balance, usage and statement have this list too.
          type: array
          items:
            type: object
            required: [cluster, state, heard_at, age_s]
            properties:
              cluster: {type: string}
              state: {enum: [in touch, controller down, out of reach, gone]}
              heard_at: {type: [integer, 'null']}
              age_s: {type: [integer, 'null']}
    Effect:
      type: object
      required: [account, unit, 'on']
      properties:
        account: {type: string}
        user: {type: [string, 'null']}
        unit: {type: string}
        'on': {type: string}
    Change:
      type: object
      required: [repeated, dry_run]
      properties:
        batch: {type: [string, 'null']}
        repeated: {type: integer}
        dry_run: {type: boolean}
        entries: {type: array, items: {$ref: '#/components/schemas/Entry'}}
        balances: {type: array, items: {$ref: '#/components/schemas/Effect'}}
        previous: {type: string, description: the cap that this one replaced}
        seal: {type: [string, 'null'], description: of a close}
