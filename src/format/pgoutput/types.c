#include "format/pgoutput/types.h"

typedef struct BuiltIn {
    uint32_t oid;
    uint32_t array_oid;
    const char *internal_name;
    const char *name; /* NULL where it is the same */
} BuiltIn;

enum {
    BPCHAR = 1042,
    VARCHAR = 1043,
    INTERVAL = 1186,
    NUMERIC = 1700,
    LENGTH_WORD = 4
};

static const BuiltIn built_in[] = {
    {16, 1000, "bool", "boolean"},
    {17, 1001, "bytea", NULL},
    {18, 1002, "char", "\"char\""},
    {19, 1003, "name", NULL},
    {20, 1016, "int8", "bigint"},
    {21, 1005, "int2", "smallint"},
    {22, 1006, "int2vector", NULL},
    {23, 1007, "int4", "integer"},
    {24, 1008, "regproc", NULL},
    {25, 1009, "text", NULL},
    {26, 1028, "oid", NULL},
    {27, 1010, "tid", NULL},
    {28, 1011, "xid", NULL},
    {29, 1012, "cid", NULL},
    {30, 1013, "oidvector", NULL},
    {114, 199, "json", NULL},
    {142, 143, "xml", NULL},
    {600, 1017, "point", NULL},
    {601, 1018, "lseg", NULL},
    {602, 1019, "path", NULL},
    {603, 1020, "box", NULL},
    {604, 1027, "polygon", NULL},
    {628, 629, "line", NULL},
    {650, 651, "cidr", NULL},
    {700, 1021, "float4", "real"},
    {701, 1022, "float8", "double precision"},
    {718, 719, "circle", NULL},
    {774, 775, "macaddr8", NULL},
    {790, 791, "money", NULL},
    {829, 1040, "macaddr", NULL},
    {869, 1041, "inet", NULL},
    {1033, 1034, "aclitem", NULL},
    {BPCHAR, 1014, "bpchar", "character"},
    {VARCHAR, 1015, "varchar", "character varying"},
    {1082, 1182, "date", NULL},
    {1083, 1183, "time", "time without time zone"},
    {1114, 1115, "timestamp", "timestamp without time zone"},
    {1184, 1185, "timestamptz", "timestamp with time zone"},
    {INTERVAL, 1187, "interval", NULL},
    {1266, 1270, "timetz", "time with time zone"},
    {1560, 1561, "bit", NULL},
    {1562, 1563, "varbit", "bit varying"},
    {NUMERIC, 1231, "numeric", NULL},
    {1790, 2201, "refcursor", NULL},
    {2202, 2207, "regprocedure", NULL},
    {2203, 2208, "regoper", NULL},
    {2204, 2209, "regoperator", NULL},
    {2205, 2210, "regclass", NULL},
    {2206, 2211, "regtype", NULL},
    {2950, 2951, "uuid", NULL},
    {2970, 2949, "txid_snapshot", NULL},
    {3220, 3221, "pg_lsn", NULL},
    {3614, 3643, "tsvector", NULL},
    {3615, 3645, "tsquery", NULL},
    {3642, 3644, "gtsvector", NULL},
    {3734, 3735, "regconfig", NULL},
    {3769, 3770, "regdictionary", NULL},
    {3802, 3807, "jsonb", NULL},
    {3904, 3905, "int4range", NULL},
    {3906, 3907, "numrange", NULL},
    {3908, 3909, "tsrange", NULL},
    {3910, 3911, "tstzrange", NULL},
    {3912, 3913, "daterange", NULL},
    {3926, 3927, "int8range", NULL},
    {4072, 4073, "jsonpath", NULL},
    {4089, 4090, "regnamespace", NULL},
    {4096, 4097, "regrole", NULL},
    {4191, 4192, "regcollation", NULL},
    {4451, 6150, "int4multirange", NULL},
    {4532, 6151, "nummultirange", NULL},
    {4533, 6152, "tsmultirange", NULL},
    {4534, 6153, "tstzmultirange", NULL},
    {4535, 6155, "datemultirange", NULL},
    {4536, 6157, "int8multirange", NULL},
    {5038, 5039, "pg_snapshot", NULL},
    {5069, 271, "xid8", NULL},
};

static void add_interval_modifier(Buffer *out, int32_t modifier)
{
    static const struct {
        int bit;
        const char *name;
    } fields[] = {{2, "year"},  {1, "month"},   {3, "day"},
                  {10, "hour"}, {11, "minute"}, {12, "second"}};
    int range = modifier >> 16;
    const char *first = NULL;
    const char *last = NULL;
    for (size_t i = 0; i < COUNT_OF(fields) && range != 0x7fff; i++)
        if (range >> fields[i].bit & 1)
            *(first ? &last : &first) = fields[i].name;
    if (first)
        buffer_printf(out, " %s%s%s", first, last ? " to " : "", last ? last : "");
    if ((modifier & 0xffff) != 0xffff)
        buffer_printf(out, "(%d)", modifier & 0xffff);
}

static void add_modifier(Buffer *out, uint32_t oid, int32_t modifier)
{
    int32_t payload = modifier - LENGTH_WORD;
    if (oid == INTERVAL)
        add_interval_modifier(out, modifier);
    else if (oid == NUMERIC)
        buffer_printf(out, "(%d,%d)", payload / 0x10000, ((payload & 0x7ff) ^ 0x400) - 0x400);
    else
        buffer_printf(out, "(%d)", oid == BPCHAR || oid == VARCHAR ? payload : modifier);
}

bool pg_type_add_name(Buffer *out, uint32_t oid, int32_t modifier)
{
    for (const BuiltIn *type = built_in; type < built_in + COUNT_OF(built_in); type++) {
        if (oid != type->oid && oid != type->array_oid)
            continue;
        Slice name =
            slice_of(type->name && (type->oid != BPCHAR || modifier >= 0) ? type->name
                                                                          : type->internal_name);
        size_t zone = MIN(slice_find(name, slice_of(" with")), name.length);
        buffer_add_slice(out, slice_head(name, zone));
        if (modifier >= 0)
            add_modifier(out, type->oid, modifier);
        buffer_add_slice(out, slice_from(name, zone));
        buffer_add(out, oid == type->array_oid ? "[]" : "");
        return true;
    }
    return false;
}

uint32_t pg_type_oid(Slice internal_name)
{
    bool is_array = slice_skip(&internal_name, "_");
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (slice_is(internal_name, built_in[i].internal_name))
            return is_array ? built_in[i].array_oid : built_in[i].oid;
    return 0;
}

const char *pg_type_internal_name(uint32_t oid)
{
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (built_in[i].oid == oid)
            return built_in[i].internal_name;
    return NULL;
}

bool pg_type_is_array(uint32_t oid)
{
    for (size_t i = 0; oid && i < COUNT_OF(built_in); i++)
        if (built_in[i].array_oid == oid)
            return true;
    return false;
}
