#include "engine/detached.h"

#include "engine/evolve.h"

typedef struct lch_lasting_id {
    int32_t id, lasting;
} lasting_id;

static int32_t carried_lasting_id(const lch_table *table, int32_t id) {
    const lch_detached *detached = lch_detached_of(table);
    for (size_t i = 0; i < detached->lasting_id_count; i++)
        if (detached->lasting_ids[i].id == id)
            return detached->lasting_ids[i].lasting;
    return lch_id_to_stored(id);
}

static lochan_status list_lasting_ids(lch_arena *arena, const lch_table *table,
                                      const lch_field *parent, lch_detached *out,
                                      lochan_error *err) {
    for (size_t i = 0; i < parent->child_count; i++) {
        const lch_field *field = &parent->children[i];
        if (field->id != LCH_NO_ID)
            LCH_PUSH(arena, out->lasting_ids, out->lasting_id_count,
                     (lasting_id){field->id, table->format->lasting_id(table, field->id)});
        LCH_TRY(list_lasting_ids(arena, table, field, out, err));
    }
    return LOCHAN_OK;
}

/* A filter may call a column by a name that it had before. */
static void carry_former_names(lch_wire *wire, lch_table *table, lch_detached *detached) {
    lch_wire_property(wire, &table->properties, LCH_FORMER_NAMES);
    LCH_WIRE_ARRAY(wire, detached->lasting_ids, detached->lasting_id_count);
    for (size_t i = 0; i < detached->lasting_id_count; i++) {
        LCH_WIRE_INT32(wire, detached->lasting_ids[i].id);
        LCH_WIRE_INT32(wire, detached->lasting_ids[i].lasting);
    }
}

static void carry_table(lch_wire *wire, lch_table *table, const lch_field **schema,
                        lch_detached *detached) {
    lch_wire_text(wire, &table->label);
    lch_wire_optional_text(wire, &table->address.namespace);
    lch_wire_optional_text(wire, &table->address.name);
    lch_wire_require(wire, !table->address.namespace == !table->address.name);
    lch_wire_path(wire, &table->location);
    LCH_WIRE_INT32(wire, table->format_version);
    lch_wire_schema(wire, schema);
    lch_wire_name_mapping(wire, &table->name_mapping);
    LCH_WIRE_FLAG(wire, table->match_by_name);
    LCH_WIRE_ARRAY(wire, table->specs, table->spec_count);
    for (size_t i = 0; i < table->spec_count; i++)
        lch_wire_spec(wire, (lch_spec *)&table->specs[i]);
    carry_former_names(wire, table, detached);
    if (table->format->carry_table)
        table->format->carry_table(wire, table);
}

void lch_table_pack(lch_wire *wire, const lch_table *table, const lch_field *schema) {
    const char *format = table->format->load ? table->format->name : NULL;
    lch_detached detached = {0};
    lochan_error ignored;
    if (table->format->lasting_id && lch_options_get(&table->properties, LCH_FORMER_NAMES, NULL))
        wire->out_of_memory |=
            list_lasting_ids(wire->arena, table, schema, &detached, &ignored) != LOCHAN_OK;
    lch_wire_optional_text(wire, &format);
    carry_table(wire, (lch_table *)table, &schema, &detached);
}

lochan_status lch_table_unpack(lch_wire *wire, const lch_session *session, lch_table **out,
                               lochan_error *err) {
    const char *format = NULL;
    lch_detached *detached;
    lch_wire_optional_text(wire, &format);
    LCH_TRY(lch_wire_status(wire, err));
    LCH_NEW(wire->arena, detached, 1);
    if (format)
        LCH_TRY(lch_session_format(session, format, &detached->real, err));
    detached->format = format ? *detached->real : (lch_format){"parquet"};
    detached->format.lasting_id = carried_lasting_id;

    lch_table *table;
    LCH_TRY(lch_table_new(&detached->format, &(lch_address){.path = ""}, &table, err));
    LCH_TRY(lch_table_defer(wire->arena, table, err));
    carry_table(wire, table, &table->schema, detached);
    *out = table;
    return lch_wire_status(wire, err);
}

bool lch_carry_spec_choice(lch_wire *wire, const lch_table *table, const lch_spec **spec) {
    int32_t id = *spec ? (*spec)->id : 0;
    LCH_WIRE_INT32(wire, id);
    LCH_WIRE_SET(wire, *spec, lch_table_spec(table, id));
    return lch_wire_require(wire, *spec) && *spec;
}
