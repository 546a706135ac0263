/* JSON Schemas, from the tables of keys and of records. Each goes to stdout. */
#pragma once

void print_spec_schema(void);
void print_result_schema(void);
