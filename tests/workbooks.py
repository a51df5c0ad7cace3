"""Rows as the bytes of an Excel workbook."""

import io

import openpyxl
import xlwt


def workbook(kind, *sheets):
    buffer = io.BytesIO()
    if kind == "xlsx":
        book = openpyxl.Workbook()
        book.remove(book.active)
        for rows in sheets:
            sheet = book.create_sheet()
            for row in rows:
                sheet.append(row)
    else:
        book = xlwt.Workbook()
        for number, rows in enumerate(sheets):
            sheet = book.add_sheet(str(number))
            for at, row in enumerate(rows):
                for column, cell in enumerate(row):
                    sheet.write(at, column, cell)
    book.save(buffer)
    return buffer.getvalue()
