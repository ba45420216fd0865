#include "pg/server_list.h"

#include <netdb.h>
#include <sys/socket.h>

/* Three lists of one length. An empty entry leaves that part to libpq. */
typedef struct ServerList {
    StringList hosts;
    StringList addresses;
    StringList ports;
} ServerList;

char *conninfo_take(PQconninfoOption *list, const char *keyword)
{
    char *value = NULL;
    for (const PQconninfoOption *option = list; option && option->keyword && !value; option++)
        if (strcmp(option->keyword, keyword) == 0 && option->val && *option->val)
            value = xstrdup(option->val);
    PQconninfoFree(list);
    return value;
}

static void read_option(PGconn *handle, const char *keyword, StringList *parts)
{
    char *value = conninfo_take(PQconninfo(handle), keyword);
    for (const char *at = value ? value : "";; at++) {
        size_t length = strcspn(at, ",");
        string_list_add(parts, slice_dup((Slice){at, length}));
        at += length;
        if (!*at)
            break;
    }
    free(value);
}

/* One port, or none, serves all the hosts. */
static void pad(StringList *parts, size_t count)
{
    while (parts->count < count)
        string_list_add(parts, xstrdup(parts->items[0]));
}

static ServerList read_servers(PGconn *handle)
{
    ServerList list = {0};
    read_option(handle, "host", &list.hosts);
    read_option(handle, "hostaddr", &list.addresses);
    read_option(handle, "port", &list.ports);
    size_t count = MAX(list.hosts.count, list.addresses.count);
    pad(&list.hosts, count);
    pad(&list.addresses, count);
    pad(&list.ports, count);
    return list;
}

static void add_server(ServerList *list, const char *host, const char *address, const char *port)
{
    string_list_add(&list->hosts, xstrdup(host));
    string_list_add(&list->addresses, xstrdup(address));
    string_list_add(&list->ports, xstrdup(port));
}

static void free_servers(ServerList *list)
{
    string_list_free(&list->hosts);
    string_list_free(&list->addresses);
    string_list_free(&list->ports);
}

size_t server_list_count(PGconn *handle)
{
    ServerList list = read_servers(handle);
    size_t count = list.hosts.count;
    free_servers(&list);
    return count;
}

static void add_other_addresses(ServerList *list, PGconn *handle)
{
    struct addrinfo *found = NULL;
    if (getaddrinfo(PQhost(handle), NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found))
        return;
    for (const struct addrinfo *at = found; at; at = at->ai_next) {
        char address[NI_MAXHOST];
        int status = getnameinfo(at->ai_addr, at->ai_addrlen, address, sizeof address, NULL, 0,
                                 NI_NUMERICHOST);
        if (status == 0 && strcmp(address, PQhostaddr(handle)) != 0)
            add_server(list, PQhost(handle), address, PQport(handle));
    }
    freeaddrinfo(found);
}

static bool leaves_open_or_names(const char *written, const char *used)
{
    return !*written || strcmp(written, used) == 0;
}

static bool is_being_tried(const ServerList *list, size_t index, PGconn *handle)
{
    return leaves_open_or_names(list->hosts.items[index], PQhost(handle)) &&
           leaves_open_or_names(list->addresses.items[index], PQhostaddr(handle)) &&
           leaves_open_or_names(list->ports.items[index], PQport(handle));
}

bool server_list_skip(PGconn *handle, ResolvedTarget *target)
{
    ServerList all = read_servers(handle);
    ServerList rest = {0};
    bool skipped = false;
    for (size_t i = 0; i < all.hosts.count; i++) {
        if (skipped || !is_being_tried(&all, i, handle)) {
            add_server(&rest, all.hosts.items[i], all.addresses.items[i], all.ports.items[i]);
            continue;
        }
        skipped = true;
        if (!*all.addresses.items[i] && *PQhostaddr(handle))
            add_other_addresses(&rest, handle);
    }
    bool has_more = skipped && rest.hosts.count;
    replace_string(&target->host, string_list_join(&rest.hosts, ","));
    replace_string(&target->address, string_list_join(&rest.addresses, ","));
    replace_string(&target->port, string_list_join(&rest.ports, ","));
    free_servers(&all);
    free_servers(&rest);
    return has_more;
}
