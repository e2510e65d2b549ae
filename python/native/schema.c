/* Arrow schemas made without pyarrow. They may be released on any thread, so they use malloc. */
#include "native.h"

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    free(schema->private_data);
    schema->release = NULL;
}

/* A count of pairs, and then each key and value after its length. */
static size_t metadata_size(const char *metadata) {
    if (!metadata)
        return 0;
    int32_t pairs, length;
    memcpy(&pairs, metadata, sizeof pairs);
    size_t size = sizeof pairs;
    for (int32_t i = 0; i < 2 * pairs; i++) {
        memcpy(&length, metadata + size, sizeof length);
        size += sizeof length + (size_t)length;
    }
    return size;
}

static const char *place(char **cursor, const char *bytes, size_t size) {
    *cursor += size;
    return size ? memcpy(*cursor - size, bytes, size) : NULL;
}

/* Copies one node into one block, with room for its children, which start as released. */
static bool copy_node(const struct ArrowSchema *node, struct ArrowSchema *out) {
    size_t count = (size_t)node->n_children, metadata = metadata_size(node->metadata);
    size_t format = strlen(node->format) + 1, name = node->name ? strlen(node->name) + 1 : 0;
    struct ArrowSchema *children =
        calloc(1, count * (sizeof *children + sizeof(void *)) + metadata + format + name);
    *out = (struct ArrowSchema){.flags = node->flags, .n_children = node->n_children};
    if (!children)
        return false;
    out->children = (struct ArrowSchema **)(children + count);
    for (size_t i = 0; i < count; i++)
        out->children[i] = &children[i];
    char *cursor = (char *)(out->children + count);
    out->metadata = place(&cursor, node->metadata, metadata);
    out->format = place(&cursor, node->format, format);
    out->name = place(&cursor, node->name, name);
    out->private_data = children;
    out->release = release_schema;
    return true;
}

bool native_schema_copy(const struct ArrowSchema *schema, struct ArrowSchema *out) {
    bool copied = copy_node(schema, out);
    for (int64_t i = 0; copied && i < schema->n_children; i++)
        copied = native_schema_copy(schema->children[i], out->children[i]);
    if (!copied && out->release)
        out->release(out);
    return copied;
}

PyObject *native_schema_describe(const struct ArrowSchema *schema) {
    PyObject *children = PyList_New((Py_ssize_t)schema->n_children);
    for (Py_ssize_t i = 0; children && i < schema->n_children; i++) {
        PyObject *child = native_schema_describe(schema->children[i]);
        if (!child || PyList_SetItem(children, i, child) < 0)
            Py_CLEAR(children);
    }
    if (!children)
        return NULL;
    return Py_BuildValue("NsNN", native_decode(schema->name), schema->format,
                         PyBool_FromLong(!(schema->flags & ARROW_FLAG_NULLABLE)), children);
}

/* schema_new(format, name, metadata, nullable, children), which copies the children. */
FUNCTION(schema_new) {
    struct ArrowSchema node = {0}, schema, *child;
    PyObject *metadata, *children;
    int nullable;
    PARSE("ssSpO!", &node.format, &node.name, &metadata, &nullable, &PyTuple_Type, &children);
    node.metadata = PyBytes_Size(metadata) ? PyBytes_AsString(metadata) : NULL;
    node.flags = nullable ? ARROW_FLAG_NULLABLE : 0;
    node.n_children = PyTuple_Size(children);
    if (!copy_node(&node, &schema))
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < node.n_children; i++) {
        if (!as_schema(PyTuple_GetItem(children, i), (void *)&child) ||
            !native_schema_copy(child, schema.children[i])) {
            schema.release(&schema);
            return PyErr_Occurred() ? NULL : PyErr_NoMemory();
        }
    }
    return from_schema(&schema);
}

PyMethodDef native_schema_functions[] = {ENTRY(schema_new), {0}};
