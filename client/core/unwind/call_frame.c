/* The instructions and expressions are those of DWARF 4, sections 6.4 and 2.5. */
#include "client/core/unwind/call_frame.h"

enum { MAX_REMEMBERED = 3, EXPRESSION_DEPTH = 8 };

// clang-format off
enum instruction {
    CFA_NOP, CFA_SET_LOC, CFA_ADVANCE_1, CFA_ADVANCE_2, CFA_ADVANCE_4, CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED, CFA_UNDEFINED, CFA_SAME_VALUE, CFA_REGISTER, CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE, CFA_DEF_CFA, CFA_DEF_CFA_REGISTER, CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION, CFA_EXPRESSION, CFA_OFFSET_EXTENDED_SF, CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF, CFA_VAL_OFFSET, CFA_VAL_OFFSET_SF, CFA_VAL_EXPRESSION,
    CFA_NEGATE_RA_STATE = 0x2d, CFA_ARGS_SIZE = 0x2e,
    /* These three have an operand in their low six bits. */
    CFA_ADVANCE = 0x40, CFA_OFFSET = 0x80, CFA_RESTORE = 0xc0,
};

enum operation {
    OP_DEREF = 0x06, OP_CONST1U = 0x08, OP_CONST8S = 0x0f, OP_CONSTU, OP_CONSTS, OP_DROP = 0x13,
    OP_AND = 0x1a, OP_MINUS = 0x1c, OP_MUL = 0x1e, OP_PLUS = 0x22, OP_PLUS_UCONST, OP_SHL,
    OP_GE = 0x2a, OP_LIT0 = 0x30, OP_LIT31 = 0x4f, OP_BREG0 = 0x70,
};
// clang-format on

/* Where the caller's value of a register is. Offsets are from the CFA, which is the caller's stack
 * pointer. An expression is given by its distance from the function's own instructions. */
struct rule {
    enum { SAME, UNDEFINED, AT_OFFSET, IS_OFFSET, IN_REGISTER, AT_EXPRESSION, IS_EXPRESSION } kind;
    int32_t value;
};

struct rules {
    struct rule cfa; /* IS_EXPRESSION, or IS_OFFSET from cfa_register */
    uint64_t cfa_register;
    struct rule of[REGISTERS];
};

struct interpreter {
    const struct eh_function *function;
    const struct call_frame *frame;
    struct eh_reader stack, code, in;
    uintptr_t location;
    struct rules now, initial, remembered[MAX_REMEMBERED];
    size_t n_remembered;
};

static uint64_t read_number(struct interpreter *state) {
    return eh_read_leb128(&state->in, false);
}

static struct rule read_offset(struct interpreter *state, int kind, bool is_signed) {
    uint64_t offset = eh_read_leb128(&state->in, is_signed) * state->function->data_factor;
    return (struct rule){kind, (int32_t)offset};
}

static struct rule read_expression(struct interpreter *state, int kind) {
    struct rule rule = {kind, (int32_t)(state->in.at - state->function->own.at)};
    eh_take(&state->in, read_number(state));
    return rule;
}

/* Gives register @number a rule. Returns false if @instruction is not one that does that. */
static bool set_rule(struct interpreter *state, unsigned instruction, uint64_t number) {
    struct rule rule = {SAME, 0};
    switch (instruction) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        rule = read_offset(state, AT_OFFSET, instruction == CFA_OFFSET_EXTENDED_SF);
        break;
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        rule = read_offset(state, IS_OFFSET, instruction == CFA_VAL_OFFSET_SF);
        break;
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
        rule = state->initial.of[number % REGISTERS];
        break;
    case CFA_UNDEFINED:
        rule.kind = UNDEFINED;
        break;
    case CFA_SAME_VALUE:
        break;
    case CFA_REGISTER:
        rule = (struct rule){IN_REGISTER, (int32_t)read_number(state)};
        break;
    case CFA_EXPRESSION:
        rule = read_expression(state, AT_EXPRESSION);
        break;
    case CFA_VAL_EXPRESSION:
        rule = read_expression(state, IS_EXPRESSION);
        break;
    default:
        return false;
    }
    if (number < REGISTERS)
        state->now.of[number] = rule;
    return true;
}

static void define_cfa(struct interpreter *state, unsigned instruction) {
    struct rules *now = &state->now;
    if (instruction != CFA_DEF_CFA_OFFSET && instruction != CFA_DEF_CFA_OFFSET_SF) {
        now->cfa_register = read_number(state);
        now->cfa.kind = IS_OFFSET;
    }
    if (instruction == CFA_DEF_CFA || instruction == CFA_DEF_CFA_OFFSET)
        now->cfa = (struct rule){IS_OFFSET, (int32_t)read_number(state)};
    else if (instruction != CFA_DEF_CFA_REGISTER)
        now->cfa = read_offset(state, IS_OFFSET, true);
}

static bool run_instruction(struct interpreter *state) {
    unsigned byte = (unsigned)eh_read_fixed(&state->in, 1, false);
    unsigned instruction = byte & 0xc0 ? byte & 0xc0 : byte;
    switch (instruction) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: /* the unwinder strips every return address of its signature */
        return true;
    case CFA_ARGS_SIZE:
        read_number(state);
        return true;
    case CFA_ADVANCE:
        state->location += (byte & 0x3f) * state->function->code_factor;
        return true;
    case CFA_ADVANCE_1 ... CFA_ADVANCE_4:
        state->location += eh_read_fixed(&state->in, 1U << (instruction - CFA_ADVANCE_1), false) *
                           state->function->code_factor;
        return true;
    case CFA_REMEMBER_STATE:
        if (state->n_remembered == MAX_REMEMBERED)
            return false;
        state->remembered[state->n_remembered++] = state->now;
        return true;
    case CFA_RESTORE_STATE:
        if (state->n_remembered == 0)
            return false;
        state->now = state->remembered[--state->n_remembered];
        return true;
    case CFA_DEF_CFA ... CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_OFFSET_SF:
        define_cfa(state, instruction);
        return true;
    case CFA_DEF_CFA_EXPRESSION:
        state->now.cfa = read_expression(state, IS_EXPRESSION);
        return true;
    case CFA_OFFSET:
    case CFA_RESTORE:
        return set_rule(state, instruction, byte & 0x3f);
    default:
        return set_rule(state, instruction, read_number(state));
    }
}

/* Runs those of @instructions that apply at the frame's address. */
static bool run(struct interpreter *state, struct eh_reader instructions) {
    uintptr_t address = call_frame_address(state->frame);
    for (state->in = instructions; state->in.at < state->in.end && state->location <= address;)
        if (!run_instruction(state))
            return false;
    return !state->in.broken;
}

/* Replaces an address with the word that is there. */
static bool load(const struct interpreter *state, uintptr_t *value) {
    struct eh_reader in = eh_reader_at(state->stack, *value);
    if (in.broken)
        in = eh_reader_at(state->code, *value);
    *value = eh_read_fixed(&in, sizeof(*value), false);
    return !in.broken;
}

static bool is_known(const struct call_frame *frame, uint64_t number) {
    return frame->has_only_pointers
               ? number == STACK_REGISTER || number == FRAME_REGISTER || number == RETURN_REGISTER
               : number < REGISTERS;
}

/* For an operation that only pushes a value. Returns false, having read nothing, for any other. */
static bool read_operand(unsigned operation, struct eh_reader *in, const struct call_frame *frame,
                         uintptr_t *out) {
    if (operation >= OP_LIT0 && operation <= OP_LIT31)
        *out = operation - OP_LIT0;
    else if (operation >= OP_BREG0 && is_known(frame, operation - OP_BREG0))
        *out = frame->registers[operation - OP_BREG0] + eh_read_leb128(in, true);
    else if (operation >= OP_CONST1U && operation <= OP_CONST8S)
        *out = eh_read_fixed(in, 1U << (operation - OP_CONST1U) / 2, operation & 1);
    else if (operation == OP_CONSTU || operation == OP_CONSTS)
        *out = eh_read_leb128(in, operation == OP_CONSTS);
    else
        return false;
    return true;
}

static bool combine(unsigned operation, uintptr_t *left, uintptr_t right) {
    if (operation == OP_PLUS || operation == OP_MINUS)
        *left += operation == OP_PLUS ? right : -right;
    else if (operation == OP_AND)
        *left &= right;
    else if (operation == OP_MUL)
        *left *= right;
    else if (operation == OP_SHL)
        *left <<= right & 63;
    else if (operation == OP_GE)
        *left = (intptr_t)*left >= (intptr_t)right;
    else
        return operation == OP_DROP;
    return true;
}

/* It knows the operations of signal frames, PLTs and realigned stacks. *@value is the first
 * operand, and then the result. */
static bool evaluate(const struct interpreter *state, struct rule rule, uintptr_t *value) {
    const struct eh_function *function = state->function;
    uintptr_t at = function->own.at + (uintptr_t)rule.value;
    struct eh_reader in = eh_reader_at(function->own, at);
    if (in.broken)
        in = eh_reader_at(function->common, at);
    in = eh_take(&in, eh_read_leb128(&in, false));

    uintptr_t operands[EXPRESSION_DEPTH] = {0, *value}, operand;
    size_t top = 1;
    while (in.at < in.end) {
        unsigned operation = (unsigned)eh_read_fixed(&in, 1, false);
        if (top + 1 < EXPRESSION_DEPTH && read_operand(operation, &in, state->frame, &operand))
            operands[++top] = operand;
        else if (operation == OP_PLUS_UCONST)
            operands[top] += eh_read_leb128(&in, false);
        else if (top > 0 && combine(operation, &operands[top - 1], operands[top]))
            top--;
        else if (operation != OP_DEREF || !load(state, &operands[top]))
            return false;
    }
    *value = operands[top];
    return !in.broken;
}

/* Leaves *@value alone if the rule gives no new one. */
static bool apply(const struct interpreter *state, struct rule rule, uintptr_t base,
                  uintptr_t *value) {
    switch (rule.kind) {
    case SAME:
    case UNDEFINED:
        return true;
    case IN_REGISTER:
        *value = state->frame->registers[(uint32_t)rule.value % REGISTERS];
        return is_known(state->frame, (uint32_t)rule.value);
    case AT_OFFSET:
    case IS_OFFSET:
        *value = base + (uintptr_t)rule.value;
        return rule.kind == IS_OFFSET || load(state, value);
    default:
        *value = base;
        return evaluate(state, rule, value) && (rule.kind == IS_EXPRESSION || load(state, value));
    }
}

static struct simple_rule simplify(const struct rules *rules, const struct eh_function *function) {
    struct rule back = rules->of[function->return_register], fp = rules->of[FRAME_REGISTER];
    if (back.kind == UNDEFINED)
        return (struct simple_rule){RULE_OUTERMOST};
    bool is_from_fp = rules->cfa_register == FRAME_REGISTER;
    if (function->is_signal_frame || rules->cfa.kind != IS_OFFSET ||
        (!is_from_fp && rules->cfa_register != STACK_REGISTER) || back.kind != AT_OFFSET ||
        (fp.kind != SAME && (fp.kind != AT_OFFSET || fp.value == 0)) ||
        rules->of[STACK_REGISTER].kind != SAME)
        return (struct simple_rule){RULE_NOT_SIMPLE};
    return (struct simple_rule){is_from_fp ? RULE_FROM_FP : RULE_FROM_SP, rules->cfa.value,
                                back.value, fp.value};
}

bool call_frame_step(struct call_frame *frame, const struct eh_function *function,
                     struct eh_reader stack, struct eh_reader code, struct simple_rule *simple) {
    simple->kind = RULE_NOT_SIMPLE;
    struct interpreter state = {function, frame, stack, code, .location = function->start};
    const struct rules *rules = &state.now;
    if (function->return_register >= REGISTERS || !run(&state, function->common))
        return false;
    state.initial = state.now;
    if (!run(&state, function->own))
        return false;
    *simple = simplify(rules, function);
    uintptr_t cfa = 0;
    if (simple->kind == RULE_OUTERMOST || rules->cfa_register >= REGISTERS ||
        (rules->cfa.kind == IS_OFFSET && !is_known(frame, rules->cfa_register)) ||
        !apply(&state, rules->cfa, frame->registers[rules->cfa_register], &cfa) || !cfa)
        return false;

    struct call_frame caller = *frame;
    caller.registers[STACK_REGISTER] = cfa;
    /* In an epilogue, the tables may point at registers that have already been popped. That is
     * harmless for all but the return address. */
    for (size_t i = 0; i < REGISTERS; i++) {
        uintptr_t value = caller.registers[i];
        if (apply(&state, rules->of[i], cfa, &value))
            caller.registers[i] = value;
        else if (i == function->return_register)
            return false;
    }
    caller.pc = caller.registers[function->return_register];
    caller.was_interrupted = function->is_signal_frame;
    caller.has_only_pointers &= !function->is_signal_frame;
    *frame = caller;
    return true;
}

static struct call_frame_row row_until(const struct interpreter *state, uintptr_t end) {
    const struct rules *rules = &state->now;
    int kind = rules->of[state->function->return_register].kind;
    return (struct call_frame_row){end,
                                   rules->cfa.kind == IS_OFFSET ? rules->cfa_register : REGISTERS,
                                   rules->cfa.value, kind == SAME || kind == AT_OFFSET};
}

bool call_frame_list_rows(const struct eh_function *function,
                          void (*visit)(void *data, const struct call_frame_row *row), void *data) {
    const struct call_frame entry = {.pc = function->start, .was_interrupted = true};
    struct interpreter state = {function, &entry, .location = function->start};
    if (function->return_register >= REGISTERS || !run(&state, function->common))
        return false;
    state.initial = state.now;
    for (state.in = function->own; state.in.at < state.in.end;) {
        uintptr_t start = state.location;
        if (!run_instruction(&state) || state.location > function->end)
            return false;
        if (state.location > start) {
            struct call_frame_row row = row_until(&state, state.location);
            visit(data, &row);
        }
    }
    struct call_frame_row last = row_until(&state, function->end);
    visit(data, &last);
    return !state.in.broken;
}
