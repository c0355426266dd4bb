#include "sample/code_reader.h"

#include "base/map.h"
#include "collect/elf_module.h"
#include "proto/passing.h"
#include "sample/debug_files.h"

#include <dwarf.h>
#include <inttypes.h>

struct opened_file {
    struct debug_origin origin;
    struct elf_module *module;
};

static void opened_file_free(void *data) {
    struct opened_file *file = data;
    elf_module_free(file->module);
    close_cleanup(&file->origin.root_fd);
    g_free(file->origin.path);
    g_free(file);
}

/* Only what compilers and libc write: a register or the frame, an offset, and at most one load. */
static struct value_rule simplify(const Dwarf_Op *steps, size_t count, bool is_address) {
    struct value_rule rule = {.base = BASE_NONE};
    for (const Dwarf_Op *step = steps; step < steps + count; step++) {
        bool has_number = step->atom == DW_OP_bregx || step->atom == DW_OP_regx;
        uint64_t base = has_number ? step->number : (uint64_t)step->atom - DW_OP_breg0;
        if (step->atom == DW_OP_call_frame_cfa)
            rule = (struct value_rule){.base = BASE_FRAME};
        else if (base < (has_number ? CPU_REGISTERS : 32))
            rule =
                (struct value_rule){.base = (uint8_t)base,
                                    .offset = (int32_t)(has_number ? step->number2 : step->number)};
        else if (step->atom == DW_OP_plus_uconst && !rule.is_stored)
            rule.offset = (int32_t)((uint64_t)rule.offset + step->number);
        else if (step->atom == DW_OP_deref && !rule.is_stored && !is_address)
            rule.is_stored = true;
        else if (step->atom != DW_OP_stack_value)
            return (struct value_rule){.base = BASE_NONE};
        is_address &= step->atom != DW_OP_stack_value && step->atom != DW_OP_regx;
    }
    rule.is_stored |= is_address;
    return rule;
}

static Dwarf_Frame *find_frame(Dwfl_Module *module, uint64_t address) {
    Dwarf_Addr bias;
    Dwarf_Frame *frame;
    Dwarf_CFI *table = dwfl_module_eh_cfi(module, &bias);
    if (table && dwarf_cfi_addrframe(table, address - bias, &frame) == 0)
        return frame;
    table = dwfl_module_dwarf_cfi(module, &bias);
    return table && dwarf_cfi_addrframe(table, address - bias, &frame) == 0 ? frame : NULL;
}

static void find_rule(Dwfl_Module *module, uint64_t address, struct unwind_rule *rule) {
    g_autofree Dwarf_Frame *frame = find_frame(module, address);
    Dwarf_Op room[3], *steps;
    size_t count;
    int returns_by = frame ? dwarf_frame_info(frame, NULL, NULL, &rule->is_signal) : -1;
    if (returns_by < 0 || returns_by >= CPU_REGISTERS ||
        dwarf_frame_cfa(frame, &steps, &count) != 0)
        return;
    rule->return_register = (uint8_t)returns_by;
    rule->frame = simplify(steps, count, false);
    /* A PLT's rule is a long sum, which comes to this for all but an entry's first call. */
    if (rule->frame.base == BASE_NONE && count > 2)
        rule->frame = simplify(steps, 1, false);
    for (int number = 0; number < CPU_REGISTERS; number++) {
        if (dwarf_frame_register(frame, number, room, &steps, &count) != 0)
            continue;
        bool is_outermost = count == 0 && steps && number == returns_by;
        if (count == 0 && !is_outermost)
            continue;
        rule->saved[rule->count] = simplify(steps, count, true);
        rule->saved[rule->count++].target = (uint8_t)number;
    }
}

static void add_text(struct bytes *reply, const char *text) {
    bytes_add_sized(reply, text, text ? strnlen(text, CODE_MAX_TEXT_BYTES) : 0);
}

static void add_frame(struct bytes *reply, const char *name, struct source_place place) {
    add_text(reply, name);
    add_text(reply, place.file);
    bytes_add_unsigned(reply, (unsigned)place.line);
}

static void describe(const struct opened_file *file, uint64_t offset, struct bytes *reply) {
    struct unwind_rule rule = {.frame.base = BASE_NONE};
    uint64_t address;
    bool is_code = file->module && elf_module_address(file->module, offset, &address);
    if (is_code)
        find_rule(elf_module_dwfl(file->module), address, &rule);
    bytes_add(reply, &rule, sizeof(rule));
    if (!is_code)
        return;
    struct inlined_call calls[CODE_MAX_INLINED];
    struct source_place place = elf_module_place(file->module, address, false);
    for (size_t i = elf_module_inlined(file->module, address, calls, CODE_MAX_INLINED); i-- > 0;) {
        add_frame(reply, calls[i].name, place);
        place = calls[i].called_at;
        g_free(calls[i].name);
    }
    g_autofree char *name = elf_module_function(file->module, address);
    g_autofree char *module = g_path_get_basename(file->origin.path);
    if (!name && rule.is_signal)
        name = g_strdup("(signal)");
    if (!name)
        name = g_strdup_printf("%s+0x%" PRIx64, module,
                               elf_module_function_start(file->module, address));
    add_frame(reply, name, place);
}

static struct opened_file *open_file(int fd, int root_fd, const char *path, struct bytes *reply) {
    struct opened_file *file = g_new(struct opened_file, 1);
    file->origin = (struct debug_origin){root_fd, g_strdup(path)};
    file->module = elf_module_new(fd, debug_files_find, &file->origin);
    struct reader id = file->module ? elf_module_build_id(file->module) : reader_of(NULL, 0);
    bytes_add_byte(reply, 1);
    bytes_add(reply, id.at, MIN(reader_left(&id), (size_t)CODE_MAX_TEXT_BYTES));
    return file;
}

int code_reader_main(void) {
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(opened_file_free);
    CLEANUP(close) int root_fd = -1;
    for (;;) {
        struct {
            struct code_request request;
            char path[PATH_MAX + 1];
        } packet = {0};
        CLEANUP(close) int fd = -1;
        CLEANUP(bytes_clear) struct bytes reply = {0};
        if (passing_receive(STDIN_FILENO, &packet, sizeof(packet.request) + PATH_MAX, 0, &fd) <= 0)
            return 0;
        if (packet.request.kind == CODE_ROOT)
            root_fd = steal_fd(&fd);
        else if (packet.request.kind == CODE_OPEN)
            g_ptr_array_add(files, open_file(fd, steal_fd(&root_fd), packet.path, &reply));
        else
            describe(files->pdata[packet.request.file], packet.request.offset, &reply);
        if (reply.length && send(STDIN_FILENO, reply.data, reply.length, MSG_NOSIGNAL) < 0)
            return 0;
    }
}
